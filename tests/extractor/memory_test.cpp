// Memory stays within its budget, levels off, and may run out.

#include <unistd.h>

#include <fstream>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

#ifdef CUDASIFT_CUDA
#include "support/streams.hpp"
#endif

namespace cudasift::test {
namespace {

constexpr std::int64_t kMebibyte = 1 << 20;

// Pinned memory is resident too.
std::int64_t resident_bytes() {
  std::int64_t mapped_pages = 0;
  std::int64_t resident_pages = 0;
  std::ifstream("/proc/self/statm") >> mapped_pages >> resident_pages;
  return resident_pages * sysconf(_SC_PAGESIZE);
}

std::int64_t used_gpu_bytes([[maybe_unused]] Device device) {
  std::size_t free = 0;
  std::size_t total = 0;
#ifdef CUDASIFT_CUDA
  if (device.is_cuda()) check(cudaMemGetInfo(&free, &total));
#endif
  return static_cast<std::int64_t>(total - free);
}

class MemoryUse : public OnEachDevice {
 protected:
  // The first fifth of the steps may fill pools and caches; the rest may add next to nothing.
  static void expect_to_level_off(int steps, const std::function<void(int)>& step) {
    for (int i = 0; i < steps / 5; ++i) step(i);
    const std::int64_t host = resident_bytes();
    const std::int64_t gpu = used_gpu_bytes(device());
    for (int i = steps / 5; i < steps; ++i) step(i);
    EXPECT_LE(resident_bytes() - host, 8 * kMebibyte);
    EXPECT_LE(used_gpu_bytes(device()) - gpu, 4 * kMebibyte);
  }

  const cv::Mat image = blurred_noise({128, 128}, 1, 2);
};
CUDASIFT_SUITE_ON_EACH_DEVICE(MemoryUse);

TEST_P(MemoryUse, SlowCallsOverFiftySizesLevelOff) {
  Extractor extractor({}, device());
  expect_to_level_off(2'000, [&](int call) {
    const int size = call % 50;
    extractor.extract(image_view(image(cv::Rect(0, 0, 30 + 2 * size, 128 - size))));
  });
}

TEST_P(MemoryUse, SlowCyclesOfCreationLevelOff) {
  expect_to_level_off(500, [&](int) { extract(image, device()); });
}

using MemoryUseOnGpu = OnGpu;

TEST_F(MemoryUseOnGpu, TheWorkspaceIsWithinItsBudget) {
  const Extractor extractor({}, device());
  for (const cv::Size size : {cv::Size(640, 480), {1920, 1080}, {3840, 2160}}) {
    EXPECT_LE(extractor.workspace_bytes(size.width, size.height), 140.0 * size.area()) << size;
  }
}

TEST_F(MemoryUseOnGpu, SlowExhaustionGivesTheBytesNeededAndPasses) {
  const cv::Mat image = photograph();
  const Features expected = extract(image, device());
  Extractor extractor({}, device());
  extractor.reserve(64, 64);

  std::vector<Buffer> ballast;
  for (std::size_t bytes = device_info(device()).memory_bytes; bytes >= kMebibyte;) {
    try {
      ballast.emplace_back(bytes, device());
    } catch (const OutOfMemory&) {
      bytes /= 2;
    }
  }
  const std::string needed = std::to_string(extractor.workspace_bytes(image.cols, image.rows));
  EXPECT_THAT([&] { extractor.reserve(image.cols, image.rows); },
              throws_naming<OutOfMemory>(needed));
  EXPECT_THAT([&] { extractor.extract(image_view(image)); }, throws_naming<OutOfMemory>("bytes"));

  ballast.clear();
  EXPECT_TRUE(same_bytes(extractor.extract(image_view(image)), expected));
}

}  // namespace
}  // namespace cudasift::test
