#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace cudasift::cpu {

/// Runs loops on a fixed set of threads, the calling one among them. One caller at a time.
class ThreadPool {
 public:
  /// `worker` is below `threads()`, and no two calls that overlap share one.
  using Task = std::function<void(int index, int worker)>;

  explicit ThreadPool(int threads);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop(); }

  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Calls `task` for each index below `count`, and rethrows the first exception.
  void for_each(int count, const Task& task);

 private:
  void serve(int worker);
  void drain(int worker);
  void stop() noexcept;

  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;  // Null once a loop takes no more helpers.
  int count_ = 0;
  std::atomic<int> next_{0};
  std::uint64_t loop_ = 0;
  int busy_ = 0;
  bool stopping_ = false;
  std::exception_ptr error_;
  std::vector<std::thread> helpers_;
};

}  // namespace cudasift::cpu
