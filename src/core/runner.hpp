#pragma once

#include <cstddef>
#include <functional>
#include <initializer_list>
#include <memory>

#include <cudasift/buffer.hpp>

#include "core/queue.hpp"
#include "core/rows.hpp"

namespace cudasift {

/// Throws InvalidArgument unless `rows` is 0 to kMaxRows, and returns it.
int checked_rows(int rows, const char* argument);

/// A caller's table that has passed its checks.
struct Input {
  Rows rows;
  std::size_t row_bytes = 0;
  bool pageable = false;  ///< A GPU cannot read it where it is.
};

/// Keeps the stream and memory contract for an extractor, a matcher or an estimator, on either
/// device: it checks pointers, owns the workspace and orders its uses. Destruction waits for them.
class Runner {
 public:
  explicit Runner(Device device);

  Device device() const { return device_; }

  /// A pitch of 0 becomes `row_bytes`. A count that only the host can read is read now.
  Input check_input(Rows rows, std::size_t row_bytes, std::size_t alignment, Memory memory,
                    const char* argument) const;
  /// `count` elements must be there for this device to write.
  template <class T>
  void check_output(const T* data, int count, Memory memory, const char* argument) const {
    if (count > 0) check_writable(data, alignof(T), memory, argument);
  }

  /// Replaces the workspace, or throws and keeps the old one.
  void allocate(std::size_t bytes);
  void adopt(void* workspace, std::size_t bytes, std::size_t needed);
  void release() { adopt(nullptr, 0, 0); }
  void* workspace() const { return workspace_; }
  std::size_t workspace_bytes() const { return workspace_bytes_; }
  /// 0 where the workspace is the caller's.
  std::size_t owned_bytes() const { return owned_workspace_.size(); }

  /// The part of the workspace that `stage` needs for such a table.
  std::size_t staging_bytes(int rows, std::size_t row_bytes) const {
    return queue_ ? rows * row_bytes : 0;
  }
  /// Inside `enqueue`: the table where the device can read it, which is `staging` if need be.
  Rows stage(const Input& input, void* staging, Stream stream);

  /// Calls `work`, which puts on `stream` what may use the workspace.
  template <class Work>
  void enqueue(const char* name, Stream stream, const Work& work) {
    queue_ ? queue_->enqueue(name, stream, std::cref(work)) : work();
  }

  /// Null on the CPU.
  Stream private_stream() const { return queue_ ? queue_->private_stream() : nullptr; }
  /// Whether `pointer` is null, or in pageable or pinned memory.
  bool is_on_host(const void* pointer, const char* argument) const;
  /// For a waiting call: `stream`, or a private one if none is given and no input can depend on it.
  Stream stream_for(Stream stream, std::initializer_list<Input> inputs) const;
  /// For a waiting call: at least `bytes` that the device writes and the host reads.
  void* results(std::size_t bytes);
  /// Blocks until all that was enqueued has finished.
  void wait();

 private:
  bool can_reach(const void* pointer, std::size_t alignment, Memory memory,
                 const char* argument) const;
  void check_writable(const void* data, std::size_t alignment, Memory memory,
                      const char* argument) const;

  Device device_;
  void* workspace_ = nullptr;
  std::size_t workspace_bytes_ = 0;
  Buffer owned_workspace_;
  Buffer results_;
  std::unique_ptr<gpu::Queue> queue_;  // Null on the CPU. Last, so that it waits before any free.
};

/// What a waiting call reserves when it needs `rows` and has `reserved`. Growth blocks the device,
/// so it leaves room to spare.
int grown_rows(int reserved, int rows);

}  // namespace cudasift
