#pragma once

#include <algorithm>
#include <chrono>
#include <climits>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <span>
#include <vector>

#include <SQLiteCpp/Database.h>
#include <SQLiteCpp/Statement.h>

#include "colmap/write_behind.hpp"

namespace cudasift::colmap {

/// A statement with its parameters. A vector is a blob, which is not copied, and NULL if it is
/// empty.
class Query : public SQLite::Statement {
 public:
  template <class... Values>
  Query(const SQLite::Database& sql, const char* text, const Values&... values)
      : Statement(sql, text) {
    with(values...);
  }

  /// Readies it to run again.
  template <class... Values>
  Query& with(const Values&... values) {
    reset();
    [[maybe_unused]] int index = 0;
    (put(++index, values), ...);
    return *this;
  }

  /// The first column of the first row; 0 if there is none.
  std::int64_t value() { return executeStep() ? getColumn(0).getInt64() : 0; }

  /// A blob of the present row, which lasts until the next.
  template <class Row>
  std::span<const Row> blob(int column) const {
    const SQLite::Column bytes = getColumn(column);
    return {static_cast<const Row*>(bytes.getBlob()), bytes.getBytes() / sizeof(Row)};
  }

 private:
  template <class Value>
  void put(int index, const Value& value) {
    bind(index, value);
  }
  template <class Row>
  void put(int index, const std::vector<Row>& rows) {
    if (rows.empty()) return bind(index);
    // SQLite refuses a blob long before this limit.
    bindNoCopy(index, rows.data(), std::min<std::size_t>(rows.size() * sizeof(Row), INT_MAX));
  }
};

/// Fills `bytes` from the start of a row's column `data`. A query would copy a large blob once
/// more.
void read_blob(const SQLite::Database& sql, const char* table, std::int64_t row,
               std::span<std::byte> bytes);

/// An open database, locked against other programs. Any thread may call it, and its errors are
/// FileErrors. Writes are committed about once a second and never in part; once one has failed,
/// every call does.
class Connection {
 public:
  using Work = std::function<void(SQLite::Database&)>;

  /// With no path, a temporary one that vanishes with this.
  explicit Connection(const std::optional<std::filesystem::path>& path);

  const std::filesystem::path& name() const { return name_; }

  /// What this changes is kept only if a `write` or a `commit` follows.
  void use(const Work& work);
  void write(const Work& work);
  void commit();

 private:
  using Clock = std::chrono::steady_clock;

  void write(const Work& work, Clock::duration between_commits);
  void naming_errors(const std::function<void()>& work) const;

  std::filesystem::path name_;
  std::optional<WriteBehind> write_behind_;
  std::optional<SQLite::Database> sql_;  // Closing rolls back what was not committed.
  std::recursive_mutex mutex_;
  Clock::time_point last_commit_ = Clock::now();
  std::exception_ptr failure_;
};

}  // namespace cudasift::colmap
