#include "runtime/thread_pool.hpp"

#include <utility>

namespace cudasift::cpu {

ThreadPool::ThreadPool(int threads) {
  try {
    for (int worker = 1; worker < threads; ++worker) {
      helpers_.emplace_back([this, worker] { serve(worker); });
    }
  } catch (...) {
    stop();
    throw;
  }
}

void ThreadPool::for_each(int count, const Task& task) {
  std::unique_lock lock(mutex_);
  task_ = &task;
  count_ = count;
  next_ = 0;
  ++loop_;
  lock.unlock();
  if (count > 1) started_.notify_all();
  drain(0);

  lock.lock();
  finished_.wait(lock, [this] { return busy_ == 0; });
  task_ = nullptr;
  if (error_) std::rethrow_exception(std::exchange(error_, nullptr));
}

void ThreadPool::serve(int worker) {
  std::unique_lock lock(mutex_);
  for (std::uint64_t served = 0;;) {
    started_.wait(lock, [&] { return stopping_ || (task_ != nullptr && loop_ != served); });
    if (stopping_) return;
    served = loop_;
    ++busy_;
    lock.unlock();
    drain(worker);
    lock.lock();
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
