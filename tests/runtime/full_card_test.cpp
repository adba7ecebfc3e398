// Work on a card whose memory others take.

#include <future>

#include <cudasift/dispatcher.hpp>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

constexpr std::size_t kGibibyte = std::size_t{1} << 30;

class SharedMemoryUseOnGpu : public OnGpu {
 protected:
  static std::size_t free_bytes() {
    std::size_t free = 0;
    std::size_t total = 0;
    check(cudaMemGetInfo(&free, &total));
    return free;
  }

  static cv::Mat tiled(cv::Size size) {
    return cv::repeat(blurred_noise({1000, 1000}, 1, 6), size.height / 1000, size.width / 1000);
  }
};

TEST_F(SharedMemoryUseOnGpu, SlowFreeMemoryIsReadAgainAndTheWorkGoesOnInStripes) {
  const cv::Mat image = tiled({4000, 4000});
  const Features expected = extract(image, device());
  const Buffer pixels = copy_to(image, device());
  DeviceFeatures output(static_cast<int>(expected.size()), device());
  Extractor extractor({}, device());
  Dispatcher dispatcher({}, {device()});
  dispatcher.submit(image_view(photograph())).get();

  const Buffer ballast(free_bytes() - kGibibyte, device());
  ASSERT_GT(extractor.workspace_bytes(image.cols, image.rows), kGibibyte);
  extractor.extract_into(relocated(image_view(image), pixels), {}, output);
  EXPECT_TRUE(same_bytes(output.download(), expected));
  EXPECT_TRUE(same_bytes(extractor.extract(image_view(image)), expected));
  EXPECT_TRUE(same_bytes(dispatcher.submit(image_view(image)).get(), expected));
}

TEST_F(SharedMemoryUseOnGpu, SlowTheReservationServesAfterGrowthFindsTheCardFull) {
  const cv::Mat image = photograph();
  const Features expected = extract(image, device());
  const DeviceFeatures output(5000, device());
  Extractor extractor({}, device());
  extractor.reserve(image.cols, image.rows);
  const Buffer ballast(free_bytes() - (16 << 20), device());
  EXPECT_THROW(extractor.extract(image_view(tiled({12000, 1000}))), OutOfMemory);
  EXPECT_THROW(extractor.reserve(4000, 4000), OutOfMemory);
  extractor.extract_async(image_view(image), output);
  EXPECT_TRUE(same_bytes(output.download(), expected));
}

TEST_F(SharedMemoryUseOnGpu, SlowDescribingALargeDeviceArrayKeepsToTheLimit) {
  const cv::Mat image = tiled({8000, 8000});
  const Buffer pixels = copy_to(image, device());
  Extractor extractor(
      options_with(&Options::memory_limit, kGibibyte, options_with(&Options::max_features, 5000)),
      device());
  const std::vector<Keypoint> keypoints =
      Extractor(extractor.options(), device()).detect(image_view(image));
  DeviceFeatures features(5000, device());
  features.upload({keypoints, {}});

  const std::size_t before = free_bytes();
  extractor.describe_into(relocated(image_view(image), pixels), features);
  EXPECT_LE(before - free_bytes(), kGibibyte);
  EXPECT_EQ(features.download().descriptors,
            Extractor({}, device()).describe(image_view(image), keypoints));
}

TEST_F(SharedMemoryUseOnGpu, SlowEightProgramsAtOnceAllFinish) {
  const TemporaryFolder folder;
  const std::string image = folder.add_image("large.pgm", tiled({12000, 9000}));
  std::vector<std::future<Outcome>> runs;
  for (int run = 0; run < 8; ++run) {
    runs.push_back(
        std::async(std::launch::async, run_program,
                   std::vector<std::string>{"extract", image, "-o", folder / std::to_string(run),
                                            "--device=cuda"}));
  }
  for (int run = 0; run < 8; ++run) {
    const Outcome outcome = runs[run].get();
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    EXPECT_TRUE(read_file(folder / std::to_string(run) + "/large.pgm.npy") ==
                read_file(folder / "0/large.pgm.npy"));
  }
}

}  // namespace
}  // namespace cudasift::test
