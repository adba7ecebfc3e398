#include "bench/timing.hpp"

#include <algorithm>
#include <chrono>
#include <vector>

namespace cudasift::demo {

double milliseconds_of(const std::function<void()>& work) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  work();
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

double median_milliseconds(const Effort& effort, const std::function<void()>& work) {
  work();
  std::vector<double> times;
  double total = 0;
  for (int run = 0; run < effort.runs || total < 1000 * effort.seconds; ++run) {
    times.push_back(milliseconds_of(work));
    total += times.back();
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

}  // namespace cudasift::demo
