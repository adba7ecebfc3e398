// Memory stays within its budget, levels off, and may run out.

#include <malloc.h>
#include <unistd.h>

#include <cstdlib>
#include <fstream>

#include <cudasift/dispatcher.hpp>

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
  malloc_trim(0);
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
    // Left to itself, glibc raises these, and each thread's heap then keeps megabytes that are
    // free.
    constexpr int kDefaultThreshold = 128 << 10;
    mallopt(M_MMAP_THRESHOLD, kDefaultThreshold);
    mallopt(M_TRIM_THRESHOLD, kDefaultThreshold);
    for (int i = 0; i < steps / 5; ++i) step(i);
    const std::int64_t host = resident_bytes();
    const std::int64_t gpu = used_gpu_bytes(device());
    for (int i = steps / 5; i < steps; ++i) step(i);
    const std::int64_t host_growth = resident_bytes() - host;
    const std::int64_t gpu_growth = used_gpu_bytes(device()) - gpu;
    RecordProperty("host_growth", std::to_string(host_growth));
    RecordProperty("gpu_growth", std::to_string(gpu_growth));
    EXPECT_LE(host_growth, 8 * kMebibyte);
    EXPECT_LE(gpu_growth, 4 * kMebibyte);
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

TEST_P(MemoryUse, SlowReservationsOfRisingCapacityLevelOff) {
  Extractor extractor({}, device());
  expect_to_level_off(500, [&](int step) {
    extractor.reserve(image.cols, image.rows, 1'000 + step);
    extractor.extract(image_view(image));
  });
}

TEST_P(MemoryUse, SlowCyclesOfCreationLevelOff) {
  expect_to_level_off(500, [&](int) { extract(image, device()); });
}

// Half of the threads have an extractor each, and the others share a dispatcher. The variable
// CUDASIFT_SOAK_IMAGES sets the length.
TEST_P(MemoryUse, SlowSoakOfMixedImagesFromEightThreads) {
  constexpr int kThreads = 8;
  constexpr int kRounds = 10;
  constexpr int kKinds = 40;
  const char* asked = std::getenv("CUDASIFT_SOAK_IMAGES");
  const int images_a_turn = (asked != nullptr ? std::stoi(asked) : 2'000) / kThreads / kRounds;
  ASSERT_GT(images_a_turn, 0);

  cv::RNG random(1);
  const int longest_side = device().is_cuda() ? 800 : 160;
  std::vector<cv::Mat> pixels;
  std::vector<Features> alone;
  for (int kind = 0; kind < kKinds; ++kind) {
    const cv::Size size(random.uniform(1, longest_side), random.uniform(1, longest_side));
    pixels.push_back(kind == 0 ? dot_grid() : blurred_noise(size, kind, random.uniform(3.0, 6.0)));
    alone.push_back(extract(pixels.back(), device()));
  }

  Dispatcher shared({}, {device()});
  std::vector<Extractor> own;
  for (int thread = 0; thread < kThreads / 2; ++thread) own.emplace_back(Options{}, device());
  const auto run = [&](std::size_t thread, const ImageView& view) {
    return thread < own.size() ? own[thread].extract(view) : shared.submit(view).get();
  };
  const auto turn = [&](int thread, int seed) {
    cv::RNG choice(seed);
    for (int i = 0; i < images_a_turn; ++i) {
      const int kind = choice.uniform(0, kKinds);
      ImageView view = image_view(pixels[kind]);
      if (choice(50) == 0) {
        view.data = nullptr;
        ASSERT_THROW(run(thread, view), InvalidArgument);
      } else {
        ASSERT_TRUE(same_bytes(run(thread, view), alone[kind])) << "thread " << thread;
      }
    }
  };
  // Growing to hold the largest and densest image must not look like a leak.
  const cv::Mat largest = blurred_noise({longest_side, longest_side});
  for (Extractor& extractor : own) extractor.extract(image_view(largest));
  for (auto& result : shared.submit(std::vector(4 * kThreads, image_view(largest)))) result.get();
  expect_to_level_off(kRounds, [&](int round) {
    std::vector<std::future<void>> threads;
    for (int thread = 0; thread < kThreads; ++thread) {
      threads.push_back(
          std::async(std::launch::async, turn, thread, 1 + round * kThreads + thread));
    }
    for (auto& thread : threads) thread.get();
  });
}

using MemoryUseOnGpu = OnGpu;

TEST_F(MemoryUseOnGpu, TheWorkspaceIsWithinItsBudget) {
  const Extractor extractor({}, device());
  for (const cv::Size size : {cv::Size(640, 480), {1920, 1080}, {3840, 2160}}) {
    EXPECT_LE(extractor.workspace_bytes(size.width, size.height), 80.0 * size.area()) << size;
  }
}

// A waiting call makes room for as many features as the last image had, before it knows better.
TEST_F(MemoryUseOnGpu, AResultHoldsLittleMoreThanItsRowsWhateverCameBefore) {
  const cv::Size size(800, 600);
  const cv::Mat dense = blurred_noise(size);
  Extractor extractor({}, device());
  for (const cv::Mat& image :
       {blurred_noise(size, 2, 4), cv::Mat(size, CV_8U, 128), blurred_noise(size, 3, 1.1), dense}) {
    ASSERT_GT(extractor.extract(image_view(dense)).size(), 10'000U);
    const Features features = extractor.extract(image_view(image));
    EXPECT_TRUE(same_bytes(features, extract(image, device())));
    EXPECT_LE(features.descriptors.capacity(), features.size() * 3 / 2);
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
