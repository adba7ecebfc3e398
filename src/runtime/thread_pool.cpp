#include "runtime/thread_pool.hpp"

#include <utility>

namespace cudasift::cpu {

ThreadPool::ThreadPool(int threads, std::chrono::microseconds linger) : linger_(linger) {
  try {
    for (int worker = 1; worker < threads; ++worker) {
      helpers_.emplace_back([this, worker] { serve(worker); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

void ThreadPool::for_each(int count, const Task& task) { run(count, task, count > 1); }

void ThreadPool::for_each_awake(int count, const Task& task) { run(count, task, false); }

void ThreadPool::rouse() {
  {
    const std::lock_guard lock(mutex_);
    ++loop_;
  }
  started_.notify_all();
}

// A contended `lock` would put the thread to sleep, so a lingering one only tries.
template <class Ready>
std::unique_lock<std::mutex> ThreadPool::lock_when(std::condition_variable& signal,
                                                   Ready is_ready) {
  using Clock = std::chrono::steady_clock;
  for (const auto until = Clock::now() + linger_; Clock::now() < until;) {
    if (!is_ready()) continue;
    std::unique_lock lock(mutex_, std::try_to_lock);
    if (lock && is_ready()) return lock;
  }
  std::unique_lock lock(mutex_);
  signal.wait(lock, is_ready);
  return lock;
}

void ThreadPool::run(int count, const Task& task, bool wakes) {
  {
    const auto lock = lock_when(finished_, [] { return true; });
    task_ = &task;
    count_ = count;
    next_ = 0;
    ++loop_;
  }
  if (wakes) started_.notify_all();
  drain(0);

  const auto lock = lock_when(finished_, [this] { return busy_ == 0; });
  task_ = nullptr;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::serve(int worker) {
  for (std::uint64_t served = 0;;) {
    auto lock = lock_when(started_, [&] { return stopping_ || loop_ != served; });
    if (stopping_) return;
    served = loop_;
    if (task_ == nullptr) continue;
    ++busy_;
    lock.unlock();
    drain(worker);
    lock = lock_when(started_, [] { return true; });
    if (--busy_ == 0) finished_.notify_one();
  }
}

void ThreadPool::drain(int worker) {
  try {
    for (int index = next_++; index < count_; index = next_++) (*task_)(index, worker);
  } catch (...) {
    next_ = count_;
    const std::lock_guard lock(mutex_);
    if (!error_) error_ = std::current_exception();
  }
}

void ThreadPool::stop() noexcept {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
  }
  started_.notify_all();
  for (std::thread& helper : helpers_) helper.join();
}

}  // namespace cudasift::cpu
