// The result depends on the image and the options, and on nothing else.

#include <future>

#include "bench/opencv_sift.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

using Repeatability = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Repeatability);

// One set for each family of kernels and each extreme of filter length.
std::vector<Options> varied_options() {
  return {Options{},
          options_with(&Options::double_image, false),
          options_with(&Options::layers, 1),
          options_with(&Options::layers, 16),
          options_with(&Options::sigma, 0.5F),
          options_with(&Options::sigma, 5.0F),
          options_with(&Options::max_features, 300),
          options_with(&Options::upright, true, options_with(&Options::root_sift, true))};
}

TEST_P(Repeatability, TheCallersWorkspaceMayHoldAnything) {
  const cv::Mat image = photograph();
  const Features expected = extract(image, device());
  Extractor extractor({}, device());
  Buffer workspace(extractor.workspace_bytes(image.cols, image.rows), device());
  const DeviceFeatures output(10'000, device());
  // All ones is NaN as a float and as a half, and -1 as a count.
  for (const std::uint8_t filler : {0xFF, 0x7F, 0x00}) {
    const std::vector<std::uint8_t> before(workspace.size(), filler);
    workspace.write(before.data(), before.size());
    extractor.reserve(image.cols, image.rows, 0, workspace.data(), workspace.size());
    extractor.extract_async(image_view(image), output);
    EXPECT_TRUE(same_bytes(output.download(), expected)) << +filler;

    std::vector<std::uint8_t> after(workspace.size());
    workspace.read(after.data(), after.size());
    EXPECT_FALSE(after == before) << "the workspace was not used";
  }
}

TEST_P(Repeatability, ALargerCapacityKeepsTheEarlierReservation) {
  const cv::Mat large = blurred_noise({200, 150}, 1, 3);
  Extractor extractor({}, device());
  extractor.reserve(large.cols, large.rows);
  extractor.reserve(16, 16, 50'000);
  const DeviceFeatures output(2'000, device());
  extractor.extract_async(image_view(large), output);
  EXPECT_TRUE(same_bytes(output.download(), extract(large, device())));
}

TEST_P(Repeatability, AWaitingCallOutgrowsTheCallersWorkspace) {
  Extractor extractor({}, device());
  const Buffer workspace(extractor.workspace_bytes(64, 64), device());
  extractor.reserve(64, 64, 0, workspace.data(), workspace.size());
  EXPECT_TRUE(
      same_bytes(extractor.extract(image_view(photograph())), extract(photograph(), device())));
}

TEST_P(Repeatability, OtherSizesInBetweenLeaveNoTrace) {
  const cv::Mat image = blurred_noise({150, 110});
  const Features expected = extract(image, device());
  Extractor extractor({}, device());
  for (const cv::Size other : {cv::Size(31, 17), {300, 40}, {40, 300}, {151, 111}, {1, 1}}) {
    const cv::Mat noise = blurred_noise(other, 2);
    EXPECT_TRUE(same_bytes(extractor.extract(image_view(noise)), extract(noise, device())))
        << other;
    EXPECT_TRUE(same_bytes(extractor.extract(image_view(image)), expected)) << "after " << other;
  }
}

TEST_P(Repeatability, AMovedExtractorKeepsItsOptionsAndReservation) {
  const cv::Mat image = blurred_noise({100, 80});
  const Options options = options_with(&Options::layers, 4);
  Extractor source(options, device());
  source.reserve(image.cols, image.rows, 2'000);
  Extractor target({}, Device::cpu());
  target = std::move(source);
  EXPECT_EQ(target.device(), device());
  EXPECT_EQ(target.options().layers, 4);
  const DeviceFeatures output(2'000, device());
  target.extract_async(image_view(image), output);
  EXPECT_TRUE(same_bytes(output.download(), extract(image, device(), options)));
}

TEST_P(Repeatability, SlowExtractorsOnEightThreadsEqualTheirLoneRuns) {
  const cv::Mat image = blurred_noise({200, 160});
  const auto options_of = [](int thread) {
    return options_with(&Options::sigma, 1 + thread / 4.F);
  };
  std::vector<Features> alone;
  for (int thread = 0; thread < 8; ++thread) {
    alone.push_back(extract(image, device(), options_of(thread)));
  }
  std::vector<std::future<void>> threads;
  for (int thread = 0; thread < 8; ++thread) {
    threads.push_back(std::async(std::launch::async, [&, thread] {
      Extractor extractor(options_of(thread), device());
      for (int run = 0; run < 20; ++run) {
        ASSERT_TRUE(same_bytes(extractor.extract(image_view(image)), alone[thread])) << thread;
      }
    }));
  }
  for (auto& thread : threads) thread.get();
}

TEST(RepeatabilityOnCpu, AnyThreadCountGivesTheSameBytes) {
  for (const Options& options : varied_options()) {
    const Features expected = extract(photograph(), Device::cpu(1), options);
    for (const int threads : {2, 3, 7, 32}) {
      EXPECT_TRUE(same_bytes(extract(photograph(), Device::cpu(threads), options), expected))
          << threads << " threads, " << options;
    }
  }
}

class InstructionSet : public testing::TestWithParam<const char*> {};
INSTANTIATE_TEST_SUITE_P(, InstructionSet, testing::Values("baseline", "avx2", "avx512"),
                         [](const auto& instance) { return std::string(instance.param); });

TEST_P(InstructionSet, HasParityAndRepeats) {
  const ScopedVariable chosen("CUDASIFT_CPU_ISA", GetParam());
  if (device_info(Device::cpu()).name != GetParam()) GTEST_SKIP() << "this CPU lacks it";
  const cv::Mat image = colour_photograph()(cv::Rect(0, 0, 479, 317));
  const Features features = extract(image, Device::cpu(1));
  EXPECT_TRUE(has_parity(features, demo::opencv_extract(image)));
  EXPECT_TRUE(same_bytes(extract(image, Device::cpu(3)), features));
}

using RepeatabilityOnGpu = OnGpu;

TEST_F(RepeatabilityOnGpu, SlowResultsHaveParityWithTheCpus) {
  for (const Options& options : varied_options()) {
    EXPECT_TRUE(has_parity(extract(photograph(), device(), options),
                           extract(photograph(), Device::cpu(), options)))
        << options;
  }
}

// Small enough for racecheck, which slows the pyramid's kernel a thousandfold.
TEST_F(RepeatabilityOnGpu, EveryKernelPathIsFreeOfRaces) {
  const cv::Mat image = blurred_noise({100, 90}, 1, 1.2);
  Options options;
  const Features all = extract(image, device(), options);
  ASSERT_GT(all.size(), 256U) << "too few for the selection's radix passes";
  options.max_features = 100;
  EXPECT_TRUE(same_bytes(sorted(extract(image, device(), options)), best(all, 100, options.keep)));

  // A small image's tiles make their base and their levels apart; a stripe's make both at once.
  const cv::Mat tall = blurred_noise({96, 3'000}, 1, 3);
  Options striped;
  striped.memory_limit = Extractor({}, device()).workspace_bytes(tall.cols, tall.rows) / 2;
  EXPECT_TRUE(same_bytes(extract(tall, device(), striped), extract(tall, device())));

  options.sigma = 3;
  const cv::Mat smoother = blurred_noise({70, 40}, 1, 3);
  const Features expected = extract(smoother, device(), options);
  const ScopedVariable limit("CUDASIFT_MAX_SHARED_BYTES", "65536");
  EXPECT_TRUE(same_bytes(extract(smoother, device(), options), expected));
}

TEST_F(RepeatabilityOnGpu, TheSharedMemoryOfAnOldCardGivesTheSameBytes) {
  const cv::Mat image = photograph()(cv::Rect(0, 0, 240, 160));
  for (const Options& options : varied_options()) {
    const Features expected = extract(image, device(), options);
    const ScopedVariable limit("CUDASIFT_MAX_SHARED_BYTES", "65536");
    EXPECT_TRUE(same_bytes(extract(image, device(), options), expected)) << options;
  }
}

}  // namespace
}  // namespace cudasift::test
