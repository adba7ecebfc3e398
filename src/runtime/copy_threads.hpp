#pragma once

#include <cstddef>
#include <optional>

#include "runtime/thread_pool.hpp"

namespace cudasift {

/// One core copies between pageable and pinned memory at a fifth of the bus's speed, which for a
/// large image takes longer than its kernels. These threads share such copies with the caller's.
class CopyThreads {
 public:
  /// A task should copy about this much.
  static constexpr std::size_t kTaskBytes = std::size_t{64} << 10;
  /// Less than this is done by the time that a thread has woken.
  static constexpr std::size_t kLeastBytes = std::size_t{512} << 10;

  /// The caller's thread is one of `threads`. The others start when they are first of use.
  explicit CopyThreads(int threads) : threads_(threads) {}

  /// As many as pay, and as the process may run.
  static int useful_count();

  /// Says that so much is about to be copied. Wakes the threads, and returns true, if that pays.
  bool expect(std::size_t bytes);
  void for_each(int count, const cpu::ThreadPool::Task& task);

 private:
  int threads_;
  std::optional<cpu::ThreadPool> pool_;
};

}  // namespace cudasift
