// A benchmark of the scheduler alone: eight simulated devices of unequal speed, which take 0.3 ms
// an image on average and do one image at a time.

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>

#include "dispatch/scheduler.hpp"

namespace {

using Clock = std::chrono::steady_clock;
using Seconds = std::chrono::duration<double>;

class SimulatedDevice {
 public:
  explicit SimulatedDevice(Clock::duration image_time) : image_time_(image_time) {}

  double rate() const { return 1 / Seconds(image_time_).count(); }

  void extract() {
    std::unique_lock lock(mutex_);
    const Clock::time_point done = std::max(busy_until_, Clock::now()) + image_time_;
    busy_until_ = done;
    lock.unlock();
    std::this_thread::sleep_until(done);
  }

 private:
  const Clock::duration image_time_;
  std::mutex mutex_;
  Clock::time_point busy_until_;
};

}  // namespace

int main() {
  using namespace cudasift;
  constexpr int kLanes = 4;
  constexpr int kImages = 30'000;
  std::deque<SimulatedDevice> cards;
  std::vector<Device> devices;
  double summed_rate = 0;
  for (const int microseconds : {150, 200, 250, 300, 300, 350, 400, 450}) {
    devices.push_back(Device::cuda(static_cast<int>(cards.size())));
    summed_rate += cards.emplace_back(std::chrono::microseconds(microseconds)).rate();
  }

  const Clock::time_point start = Clock::now();
  {
    dispatch::Scheduler scheduler(devices, kLanes, 2 * kLanes * devices.size(),
                                  {[](int) {}, [](int) { return true; }});
    for (int image = 0; image < kImages; ++image) {
      scheduler.submit({[&](int worker) { cards[worker].extract(); }, [](const auto&) {}, {}});
    }
  }
  const double rate = kImages / Seconds(Clock::now() - start).count();
  std::printf("%.0f images a second, %.1f%% of the summed rate; %.1f us of CPU time an image\n",
              rate, 100 * rate / summed_rate, 1e6 * std::clock() / CLOCKS_PER_SEC / kImages);
}
