// Descriptors for the caller's own keypoints.

#include <cmath>

#include "bench/opencv_sift.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class Describe : public OnEachDevice {
 protected:
  Features described(Extractor& extractor, const std::vector<Keypoint>& keypoints) const {
    return {keypoints, extractor.describe(image_view(image), keypoints)};
  }

  const cv::Mat image = photograph();
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Describe);

TEST_P(Describe, DetectedKeypointsGetTheBytesOfExtraction) {
  for (const Options& options : {Options{}, options_with(&Options::double_image, false),
                                 options_with(&Options::root_sift, true)}) {
    const Features expected = extract(image, device(), options);
    Extractor fresh(options, device());
    EXPECT_TRUE(same_bytes(described(fresh, expected.keypoints), expected)) << options;
  }
}

TEST_P(Describe, OpenCvsKeypointsGetOpenCvsDescriptors) {
  Extractor extractor({}, device());
  const Features expected = demo::opencv_extract(image);
  EXPECT_TRUE(has_parity(described(extractor, expected.keypoints), expected));
}

// A GPU stores only the levels that detected keypoints lie in, and builds the others on demand.
TEST_P(Describe, KeypointsMayNameAnyLevel) {
  const auto in_every_level = [](std::vector<Keypoint> keypoints) {
    int row = 0;
    for (Keypoint& keypoint : keypoints) {
      keypoint.octave = (keypoint.octave & 0xFF) | row++ % 6 << 8 | 1 << 16;
    }
    return keypoints;
  };
  Extractor extractor({}, device());
  const std::vector<Keypoint> keypoints = in_every_level(extractor.detect(image_view(image)));
  const Features waited = described(extractor, keypoints);
  EXPECT_TRUE(has_parity(waited, {keypoints, demo::opencv_describe(image, keypoints)}));

  DeviceFeatures enqueued(static_cast<int>(keypoints.size()), device());
  enqueued.upload({keypoints, std::vector<Descriptor>(keypoints.size())});
  extractor.reserve(image.cols, image.rows);
  extractor.describe_async(image_view(image), enqueued);
  EXPECT_TRUE(same_bytes(enqueued.download(), waited));

  const cv::Mat tall = blurred_noise({96, 3'000}, 1, 3);
  const std::vector<Keypoint> given = in_every_level(extractor.detect(image_view(tall)));
  const std::size_t half = extractor.workspace_bytes(tall.cols, tall.rows) / 2;
  Extractor striped(options_with(&Options::memory_limit, half), device());
  EXPECT_EQ(striped.describe(image_view(tall), given), extractor.describe(image_view(tall), given));
}

TEST_P(Describe, TheLevelFollowsFromTheSizeWhereNoOctaveIsGiven) {
  Extractor extractor({}, device());
  const Features expected = extractor.extract(image_view(image));
  std::vector<Keypoint> keypoints = expected.keypoints;
  for (Keypoint& keypoint : keypoints) keypoint.octave = 0;
  EXPECT_TRUE(has_parity(described(extractor, keypoints), expected));
}

TEST_P(Describe, EachRowIsIndependentOfOddKeypointsBesideIt) {
  const std::vector<Keypoint> without_descriptor{
      {100, 100, 0},   {100, 100, -3},     {NAN, 100, 4},     {100, INFINITY, 4},  {100, 100, NAN},
      {-900, -900, 4}, {100, 100, 4, NAN}, {1e30F, 1e30F, 4}, {100, 100, INFINITY}};
  std::vector<Keypoint> keypoints{{200, 150, 4, 30},          {200, 150, 111},
                                  {200, 150, 1e9F},           {200, 150, 1e-9F},
                                  {200, 150, 4, -7200},       {-2, 150, 8},
                                  {479.9F, 319.9F, 8},        {200, 150, 111, 0, 0, 0x1FF},
                                  {200, 150, 4, 0, 0, 0x114}, {200, 150, 4, 0, 0, 0x1F0},
                                  {200, 150, 4, 0, 0, 0x7F01}};
  const std::size_t first_without = keypoints.size();
  keypoints.insert(keypoints.end(), without_descriptor.begin(), without_descriptor.end());

  Extractor extractor({}, device());
  const Features together = described(extractor, keypoints);
  ASSERT_EQ(together.descriptors.size(), keypoints.size());
  EXPECT_NE(together.descriptors[0], Descriptor{});
  EXPECT_NE(together.descriptors[1], Descriptor{});
  for (std::size_t row = 0; row < keypoints.size(); ++row) {
    SCOPED_TRACE(keypoints[row]);
    EXPECT_EQ(described(extractor, {keypoints[row]}).descriptors.at(0), together.descriptors[row]);
    if (row >= first_without) {
      EXPECT_EQ(together.descriptors[row], Descriptor{});
    }
  }
}

TEST_P(Describe, AFlatPatchGetsZeros) {
  for (const bool root : {false, true}) {
    Extractor extractor(options_with(&Options::root_sift, root), device());
    for (const std::uint8_t level : {0, 77, 255}) {
      EXPECT_THAT(extractor.describe(image_view(cv::Mat1b(96, 128, level)),
                                     {{60, 50, 2}, {60, 50, 4, 30}, {3, 3, 12}}),
                  testing::Each(Descriptor{}))
          << "level " << +level << ", root " << root;
    }
  }
}

TEST_P(Describe, NoKeypointsGetNoRows) {
  EXPECT_THAT(Extractor({}, device()).describe(image_view(image), {}), testing::IsEmpty());
}

TEST_P(Describe, TheEnqueuingCallDescribesTheCountedRowsOrAll) {
  Extractor extractor({}, device());
  const Features expected = extractor.extract(image_view(image));
  const int rows = static_cast<int>(expected.size());
  DeviceFeatures features(rows, device());
  features.upload({expected.keypoints, std::vector<Descriptor>(rows)});

  extractor.reserve(image.cols, image.rows);
  DeviceFeatures ten(10, device());
  ten.upload({std::vector<Keypoint>(10), {}});
  FeaturesView view = features;
  view.counts = ten.view().counts;
  extractor.describe_async(image_view(image), view);
  Features first_ten = expected;
  std::fill(first_ten.descriptors.begin() + 10, first_ten.descriptors.end(), Descriptor{});
  EXPECT_TRUE(same_bytes(features.download(), first_ten));

  view.counts = nullptr;
  extractor.describe_async(image_view(image), view);
  EXPECT_TRUE(same_bytes(features.download(), expected));
}

}  // namespace
}  // namespace cudasift::test
