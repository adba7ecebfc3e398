// Each option, away from its default.

#include <cmath>
#include <numeric>

#include "bench/opencv_sift.hpp"
#include "extractor/plain_sift.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class EachOption : public OnEachDevice {
 protected:
  template <class Reference>
  void expect_parity(const Options& options, Reference reference) const {
    const Features expected = reference(image, options);
    ASSERT_GT(expected.size(), 0);
    const Features features = extract(image, device(), options);
    EXPECT_TRUE(has_parity(features, expected)) << options;
    EXPECT_TRUE(are_well_formed(features, image.size())) << options;
  }

  void expect_opencv_parity(const Options& options) const {
    expect_parity(options, [](auto&... arguments) { return demo::opencv_extract(arguments...); });
  }

  // For options that leave the photograph so few features that one or two would decide parity.
  void use_noise(double sigma) { image = blurred_noise({1000, 800}, 1, sigma); }

  cv::Mat image = photograph();
  const Options undoubled = options_with(&Options::double_image, false);
};
CUDASIFT_SUITE_ON_EACH_DEVICE(EachOption);

TEST(PlainSift, HasParityWithOpenCvWhereBothApply) {
  EXPECT_TRUE(has_parity(plain_sift(photograph(), {}), demo::opencv_extract(photograph())));
}

TEST_P(EachOption, NoDoubling) { expect_parity(undoubled, plain_sift); }

TEST_P(EachOption, SlowNoDoublingWithOtherScales) {
  for (const int layers : {1, 2, 5}) {
    expect_parity(options_with(&Options::layers, layers, undoubled), plain_sift);
  }
  for (const float sigma : {0.5F, 1.2F}) {
    expect_parity(options_with(&Options::sigma, sigma, undoubled), plain_sift);
  }
  use_noise(4);
  expect_parity(options_with(&Options::sigma, 5.0F, undoubled), plain_sift);
}

TEST_P(EachOption, Upright) {
  const Options options = options_with(&Options::upright, true);
  expect_parity(options, plain_sift);
  EXPECT_THAT(extract(image, device(), options).keypoints,
              testing::Each(testing::Field(&Keypoint::angle, 0)));
}

TEST_P(EachOption, OneLayer) { expect_opencv_parity(options_with(&Options::layers, 1)); }
TEST_P(EachOption, EightLayers) { expect_opencv_parity(options_with(&Options::layers, 8)); }
TEST_P(EachOption, LeastSigma) { expect_opencv_parity(options_with(&Options::sigma, 0.5F)); }

TEST_P(EachOption, SlowLargestSigma) {
  use_noise(4);
  expect_opencv_parity(options_with(&Options::sigma, 5.0F));
}

TEST_P(EachOption, SlowSixteenLayers) {
  use_noise(2);
  expect_opencv_parity(options_with(&Options::layers, 16));
}

TEST_P(EachOption, SlowThresholds) {
  use_noise(2);
  for (const float contrast : {0.0F, 0.1F}) {
    expect_opencv_parity(options_with(&Options::contrast_threshold, contrast));
  }
  for (const float ratio : {2.0F, 100.0F}) {
    expect_opencv_parity(options_with(&Options::edge_threshold, ratio));
  }
  EXPECT_EQ(extract(image, device(), options_with(&Options::contrast_threshold, 1.0F)).size(), 0);
}

TEST_P(EachOption, RootSift) {
  const Features plain = extract(image, device());
  const Features root = extract(image, device(), options_with(&Options::root_sift, true));
  ASSERT_EQ(root.keypoints, plain.keypoints);
  for (std::size_t row = 0; row < plain.size(); ++row) {
    const Descriptor& bytes = plain.descriptors[row];
    const double sum = std::accumulate(bytes.begin(), bytes.end(), 0.0);
    for (int i = 0; i < kDescriptorBytes; ++i) {
      // The root may be taken before the plain bytes were rounded, and it magnifies that rounding.
      const auto rooted = [&](double value) { return 512 * std::sqrt(std::max(value, 0.0) / sum); };
      const double value = root.descriptors[row][i];
      ASSERT_GE(value, std::min(rooted(bytes[i] - 0.5), 255.0) - 1) << row << ", " << i;
      ASSERT_LE(value, rooted(bytes[i] + 0.5) + 1) << row << ", " << i;
    }
  }
}

TEST_P(EachOption, ZeroPadding) {
  Extractor extractor({}, device());
  Features expected = extractor.extract(image_view(image));
  const std::size_t rows = expected.size() + 37;
  Features stale{std::vector(rows, expected.keypoints[0]),
                 std::vector(rows, expected.descriptors[0])};
  DeviceFeatures output(static_cast<int>(rows), device());
  output.upload(stale);

  // The counts go elsewhere, so that every row is downloaded.
  const DeviceFeatures counts(0, device());
  FeaturesView padded = output;
  padded.counts = counts.view().counts;
  padded.zero_padded = true;
  extractor.reserve(image.cols, image.rows);
  extractor.extract_async(image_view(image), padded);
  expected.keypoints.resize(rows);
  expected.descriptors.resize(rows);
  EXPECT_TRUE(same_bytes(output.download(), expected));
}

TEST_P(EachOption, DetectionAlone) {
  Extractor extractor({}, device());
  const Features expected = extractor.extract(image_view(image));
  EXPECT_EQ(extractor.detect(image_view(image)), expected.keypoints);

  // The descriptors that are not asked for must stay as they are.
  Features blank{std::vector<Keypoint>(expected.size()), std::vector<Descriptor>(expected.size())};
  DeviceFeatures output(static_cast<int>(expected.size()), device());
  output.upload(blank);
  FeaturesView keypoints_alone = output;
  keypoints_alone.descriptors = nullptr;
  extractor.reserve(image.cols, image.rows);
  extractor.extract_async(image_view(image), keypoints_alone);
  EXPECT_TRUE(same_bytes(output.download(), {expected.keypoints, blank.descriptors}));
}

}  // namespace
}  // namespace cudasift::test
