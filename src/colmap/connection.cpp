#include "colmap/connection.hpp"

#include <sqlite3.h>

#include <cudasift/error.hpp>

namespace cudasift::colmap {

Connection::Connection(const std::optional<std::filesystem::path>& path)
    : name_(path.value_or("the temporary database")) {
  naming_errors([&] {
    // SQLite would read a bare ":memory:" or "file:..." as something other than a file's name.
    sql_.emplace(path ? std::filesystem::absolute(*path).native() : "",
                 SQLite::OPEN_READWRITE | SQLite::OPEN_CREATE);
    // Large pages suit the blobs. The lock lasts until the connection closes.
    sql_->exec("PRAGMA page_size = 32768; PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE");
  });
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
