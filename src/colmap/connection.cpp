#include "colmap/connection.hpp"

#include <sqlite3.h>

#include <cudasift/error.hpp>

namespace cudasift::colmap {

void read_blob(const SQLite::Database& sql, const char* table, std::int64_t row,
               std::span<std::byte> bytes) {
  sqlite3_blob* blob = nullptr;
  int status = sqlite3_blob_open(sql.getHandle(), "main", table, "data", row, 0, &blob);
  const std::unique_ptr<sqlite3_blob, decltype(&sqlite3_blob_close)> owner(blob,
                                                                           sqlite3_blob_close);
  if (status == SQLITE_OK)
    status = sqlite3_blob_read(blob, bytes.data(), static_cast<int>(bytes.size()), 0);
  sql.check(status);
}

Connection::Connection(const std::optional<std::filesystem::path>& path)
    : name_(path.value_or("the temporary database")) {
  naming_errors([&] {
    // SQLite would read a bare ":memory:" or "file:..." as something other than a file's name.
    sql_.emplace(path ? std::filesystem::absolute(*path).native() : "",
                 SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    // Larger pages waste room beside the blobs, and smaller ones take more calls of the system. The
    // lock lasts until the connection closes.
    sql_->exec(
        "PRAGMA page_size = 16384; PRAGMA cache_size = -4096; PRAGMA locking_mode = EXCLUSIVE; "
        "BEGIN EXCLUSIVE");
  });
  if (path) write_behind_.emplace(*path);
}

void Connection::naming_errors(const std::function<void()>& work) const try {
  work();
} catch (const SQLite::Exception& error) {
  const bool is_busy = error.getErrorCode() == SQLITE_BUSY;
  throw FileError(name_, is_busy ? "another program is using the database" : error.what());
}

void Connection::use(const Work& work) {
  const std::lock_guard lock(mutex_);
  if (failure_) std::rethrow_exception(failure_);
  naming_errors([&] { work(*sql_); });
}

void Connection::write(const Work& work, Clock::duration between_commits) {
  const std::lock_guard lock(mutex_);
  try {
    use([&](SQLite::Database& sql) {
      work(sql);
      if (Clock::now() - last_commit_ < between_commits) return;
      sql.exec("COMMIT; BEGIN");
      last_commit_ = Clock::now();
    });
  } catch (...) {
    failure_ = std::current_exception();
    throw;
  }
}

void Connection::write(const Work& work) { write(work, std::chrono::seconds(1)); }

void Connection::commit() {
  write([](SQLite::Database&) {}, {});
}

}  // namespace cudasift::colmap
