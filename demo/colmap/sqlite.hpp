#pragma once

// Owners for SQLite. Every failure is a FileError about the database.

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct sqlite3;
struct sqlite3_stmt;

namespace cudasift::demo::sql {

struct Close {
  void operator()(sqlite3* connection) const noexcept;
  void operator()(sqlite3_stmt* statement) const noexcept;
};

struct Blob {
  Blob(const void* first, std::size_t size) : data(first), bytes(size) {}
  template <class Row>
  Blob(const std::vector<Row>& rows) : Blob(rows.data(), rows.size() * sizeof(Row)) {}

  const void* data;
  std::size_t bytes;
};

/// Closing rolls back what was not committed.
class Connection {
 public:
  /// Creates the file if it is absent.
  explicit Connection(std::filesystem::path path);

  const std::filesystem::path& path() const { return path_; }
  sqlite3* get() const { return connection_.get(); }
  /// Any number of statements.
  void execute(const char* script) const;
  /// Returns `code` unless it is an error.
  int check(int code) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<sqlite3, Close> connection_;
};

class Statement {
 public:
  Statement(const Connection& connection, const char* text);

  /// Starts again with these parameters. A Blob is not copied.
  template <class... Values>
  Statement& with(const Values&... values) {
    reset();
    int index = 0;
    (bind(++index, values), ...);
    return *this;
  }

  /// Runs up to the next row; false if there is none.
  bool step();
  /// The first column of the first row; 0 if there is none.
  std::int64_t value();

  std::int64_t integer(int column) const;
  std::string text(int column) const;
  template <class Row>
  std::vector<Row> rows(int column) const {
    const Blob bytes = blob(column);
    const auto* first = static_cast<const Row*>(bytes.data);
    return {first, first + bytes.bytes / sizeof(Row)};
  }

 private:
  void reset();
  void bind(int index, std::int64_t value);
  void bind(int index, const std::string& value);
  void bind(int index, Blob value);
  Blob blob(int column) const;

  const Connection& connection_;
  std::unique_ptr<sqlite3_stmt, Close> statement_;
};

}  // namespace cudasift::demo::sql
