#include "runtime/copy_threads.hpp"

#include <algorithm>

#include <cudasift/device.hpp>

namespace cudasift {

int CopyThreads::useful_count() { return std::clamp(Device::cpu().threads() / 2, 1, 4); }

bool CopyThreads::expect(std::size_t bytes) {
  // This bridges the time that the card takes over one portion of a result.
  constexpr std::chrono::microseconds kLinger{200};
  if (bytes < kLeastBytes || threads_ == 1) return false;
  if (!pool_) pool_.emplace(threads_, kLinger);
  pool_->rouse();
  return true;
}

void CopyThreads::for_each(int count, const cpu::ThreadPool::Task& task) {
  if (pool_) return pool_->for_each_awake(count, task);
  for (int index = 0; index < count; ++index) task(index, 0);
}

}  // namespace cudasift
