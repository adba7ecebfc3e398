#pragma once

#include <atomic>
#include <chrono>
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

  /// A thread that has nothing to do keeps looking for `linger` before it sleeps. That suits loops
  /// which take less time than waking a thread does.
  explicit ThreadPool(int threads, std::chrono::microseconds linger = {});
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { stop(); }

  int threads() const { return static_cast<int>(helpers_.size()) + 1; }

  /// Calls `task` for each index below `count`, and rethrows the first exception.
  void for_each(int count, const Task& task);
  /// The same, but lets sleeping threads sleep.
  void for_each_awake(int count, const Task& task);
  /// Wakes the threads, for loops that are about to come.
  void rouse();

 private:
  void run(int count, const Task& task, bool wakes);
  template <class Ready>
  std::unique_lock<std::mutex> lock_when(std::condition_variable& signal, Ready is_ready);
  void serve(int worker);
  void drain(int worker);
  void stop() noexcept;

  const std::chrono::microseconds linger_;
  std::mutex mutex_;
  std::condition_variable started_;
  std::condition_variable finished_;
  const Task* task_ = nullptr;  // Null once a loop takes no more helpers.
  int count_ = 0;
  std::atomic<int> next_{0};
  // These change under the lock, but a lingering thread looks at them without it.
  std::atomic<std::uint64_t> loop_{0};
  std::atomic<int> busy_{0};
  std::atomic<bool> stopping_{false};
  std::exception_ptr error_;
  std::vector<std::thread> helpers_;
};

}  // namespace cudasift::cpu
