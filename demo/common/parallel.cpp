#include "common/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <vector>

namespace cudasift::demo {

void parallel_while(std::size_t count, int threads, const std::function<bool(std::size_t)>& work) {
  std::atomic<std::size_t> next = 0;
  const auto drain = [&] {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        if (!work(index)) next = count;
      }
    } catch (...) {
      next = count;
      throw;
    }
  };
  std::vector<std::future<void>> drains(std::min<std::size_t>(threads, count));
  for (std::future<void>& thread : drains) thread = std::async(std::launch::async, drain);
  for (std::future<void>& thread : drains) thread.get();
}

}  // namespace cudasift::demo
