#include "colmap/sqlite.hpp"

#include <sqlite3.h>

#include "common/file_error.hpp"

namespace cudasift::demo::sql {

void Close::operator()(sqlite3* connection) const noexcept { sqlite3_close(connection); }
void Close::operator()(sqlite3_stmt* statement) const noexcept { sqlite3_finalize(statement); }

Connection::Connection(std::filesystem::path path) : path_(std::move(path)) {
  sqlite3* connection = nullptr;
  // SQLite would read a bare ":memory:" or "file:..." as something other than a file's name.
  const int code = sqlite3_open(std::filesystem::absolute(path_).c_str(), &connection);
  connection_.reset(connection);
  check(code);
}

void Connection::execute(const char* script) const {
  check(sqlite3_exec(get(), script, nullptr, nullptr, nullptr));
}

int Connection::check(int code) const {
  if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return code;
  throw FileError(
      path_, code == SQLITE_BUSY ? "another program is using the database" : sqlite3_errmsg(get()));
}

Statement::Statement(const Connection& connection, const char* text) : connection_(connection) {
  sqlite3_stmt* statement = nullptr;
  connection.check(sqlite3_prepare_v2(connection.get(), text, -1, &statement, nullptr));
  statement_.reset(statement);
}

void Statement::reset() { sqlite3_reset(statement_.get()); }

bool Statement::step() { return connection_.check(sqlite3_step(statement_.get())) == SQLITE_ROW; }

std::int64_t Statement::value() { return step() ? integer(0) : 0; }

void Statement::bind(int index, std::int64_t value) {
  connection_.check(sqlite3_bind_int64(statement_.get(), index, value));
}

void Statement::bind(int index, const std::string& value) {
  connection_.check(
      sqlite3_bind_text(statement_.get(), index, value.c_str(), -1, SQLITE_TRANSIENT));
}

void Statement::bind(int index, Blob value) {
  connection_.check(
      sqlite3_bind_blob64(statement_.get(), index, value.data, value.bytes, SQLITE_STATIC));
}

std::int64_t Statement::integer(int column) const {
  return sqlite3_column_int64(statement_.get(), column);
}

Blob Statement::blob(int column) const {
  const void* data = sqlite3_column_blob(statement_.get(), column);
  return {data, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

std::string Statement::text(int column) const {
  const std::vector<char> letters = rows<char>(column);
  return {letters.begin(), letters.end()};
}

}  // namespace cudasift::demo::sql
