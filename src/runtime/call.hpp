#pragma once

#include <cstddef>
#include <functional>
#include <utility>

#include "base/arena.hpp"
#include "base/rows.hpp"
#include "runtime/workspace.hpp"

namespace cudasift {

/// A caller's table that has passed its checks.
struct Table {
  Rows rows;
  std::size_t row_bytes = 0;
  bool is_pageable = false;  ///< A GPU cannot read it where it is.

  /// The room that `Call::stage` needs for it.
  std::size_t staging_bytes() const { return is_pageable ? rows.capacity * row_bytes : 0; }
};

/// One call of an extractor, a matcher or an estimator. It keeps the contract of docs/streams.md:
/// show it the call's inputs and outputs, and then hand it the work.
class Call {
 public:
  /// `name` is for profilers.
  Call(Workspace& workspace, const char* name, Stream stream)
      : workspace_(workspace), name_(name), stream_(stream) {}

  /// Checks an input, and says where it lives.
  Memory input(const void* pointer, std::size_t alignment, Memory claimed, const char* argument);
  /// A pitch of 0 becomes `row_bytes`. A count or status that only the host can read is read now.
  Table input(Rows rows, std::size_t row_bytes, std::size_t alignment, Memory claimed,
              const char* argument);
  /// Checks that the device can write there, unless `count` is 0.
  template <class T>
  void output(const T* first, int count, Memory claimed, const char* argument) {
    if (count > 0) require_writable(workspace_.device(), first, alignof(T), claimed, argument);
  }
  /// Stays on the caller's stream, even if that is null and all input is on the host.
  void keep_stream() { needs_callers_stream_ = true; }

  /// Calls `work` with the device current. What it puts on `stream()` follows the workspace's
  /// earlier uses.
  template <class Work>
  void enqueue(const Work& work) {
    run(std::cref(work), false);
  }
  /// The same for work that allocates or waits, which a graph cannot hold.
  template <class Work>
  void run_waiting(const Work& work) {
    run(std::cref(work), true);
  }
  /// A whole waiting call with a small result: calls `work(memory, header, rows)` with `bytes` of
  /// workspace and room for the result, and waits. The result lasts until the next such call.
  template <class Header, class Row, class Work>
  std::pair<const Header*, const Row*> collect(std::size_t bytes, int most_rows, const Work& work) {
    Header* header = nullptr;
    Row* rows = nullptr;
    run_waiting([&] {
      Arena results(
          workspace_.results_for(round_up(sizeof(Header), kAlignment) + most_rows * sizeof(Row)));
      header = results.take<Header>(1);
      rows = results.take<Row>(most_rows);
      work(workspace_.room_for(bytes, bytes / 2), header, rows);
    });
    workspace_.wait();
    return {header, rows};
  }

  // For use inside the work.

  Stream stream() const { return stream_; }
  bool is_waiting() const { return is_waiting_; }
  bool is_captured() const { return is_captured_; }
  /// The table where the device can read it, which is `staging` if need be.
  Rows stage(const Table& table, void* staging) const;
  /// Blocks until the stream has finished what it was given.
  void wait() const;

 private:
  void run(const std::function<void()>& work, bool is_waiting);

  Workspace& workspace_;
  const char* name_;
  Stream stream_;
  const char* pageable_argument_ = nullptr;
  bool needs_callers_stream_ = false;
  bool is_waiting_ = false;
  bool is_captured_ = false;
};

}  // namespace cudasift
