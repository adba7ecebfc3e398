// Views of OpenCV's matrices, and results in its types.

#include <cudasift/opencv.hpp>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

auto fields(const std::vector<cv::DMatch>& matches) {
  std::vector<std::tuple<int, int, int, float>> result;
  for (const cv::DMatch& m : matches)
    result.emplace_back(m.queryIdx, m.trainIdx, m.imgIdx, m.distance);
  return result;
}

cv::Mat1b random_descriptors(int rows) {
  cv::Mat1b wider(rows, kDescriptorBytes + 5);
  cv::RNG(rows + 1).fill(wider, cv::RNG::UNIFORM, 0, 64);
  return wider.colRange(0, kDescriptorBytes);
}

TEST(Views, NameAMatrixThatDoesNotFit) {
  EXPECT_THAT([] { image_view(cv::Mat(9, 9, CV_8UC2)); }, throws_naming("image", "2 channels"));
  EXPECT_THAT([] { image_view(cv::Mat(9, 9, CV_64F)); }, throws_naming("image", "CV_64F"));
  EXPECT_THAT([] { image_view(cv::Mat(std::vector{9, 9, 9}, CV_8U)); },
              throws_naming("3 dimensions"));
  EXPECT_THAT([] { mask_view(cv::Mat(9, 9, CV_8UC3)); }, throws_naming("mask", "CV_8UC3"));
  EXPECT_THAT([] { descriptors_view(cv::Mat(9, 128, CV_32F)); },
              throws_naming("descriptors", "CV_32F"));
}

TEST(Conversions, ADescriptorMatrixTakesOverTheRows) {
  std::vector<Descriptor> descriptors(3);
  descriptors[2][127] = 9;
  const void* rows = descriptors.data();
  const cv::Mat last = to_opencv(std::move(descriptors)).row(2);
  EXPECT_EQ(last.datastart, rows);
  EXPECT_EQ(last.at<std::uint8_t>(127), 9);
  EXPECT_EQ(cv::sum(last.getUMat(cv::ACCESS_READ))[0], 9);
}

using MatchConversions = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(MatchConversions);

TEST_P(MatchConversions, GiveWhatOpenCvsMatcherDoes) {
  const cv::Mat query = random_descriptors(40);
  Matcher matcher({1}, device());
  for (const int rows : {1, 50}) {
    const cv::Mat train = random_descriptors(rows);
    std::vector<cv::DMatch> nearest;
    cv::BFMatcher().match(query, train, nearest);
    EXPECT_EQ(fields(to_opencv(matcher.match(descriptors_view(query), descriptors_view(train)))),
              fields(nearest));

    std::vector<std::vector<cv::DMatch>> expected;
    cv::BFMatcher().knnMatch(query, train, expected, 2);
    const auto two =
        to_opencv(matcher.neighbours(descriptors_view(query), descriptors_view(train)));
    ASSERT_EQ(two.size(), expected.size());
    for (std::size_t row = 0; row < two.size(); ++row)
      EXPECT_EQ(fields(two[row]), fields(expected[row]));
  }
  EXPECT_THAT(matcher.match(descriptors_view(query), descriptors_view(cv::Mat())),
              testing::IsEmpty());
}

using ViewsOnGpu = OnGpu;

// An OpenCV without CUDA cannot allocate a GpuMat, but it can wrap device memory in one.
TEST_F(ViewsOnGpu, AGpuMatGivesTheResultOfItsMat) {
  const auto wrap = [](const cv::Mat& matrix, const Buffer& copy) {
    return cv::cuda::GpuMat(matrix.size(), matrix.type(), copy.data());
  };
  const cv::Mat image = colour_photograph();
  const cv::Mat mask = photograph() > 100;
  const Buffer image_copy = copy_to(image, device());
  const Buffer mask_copy = copy_to(mask, device());
  const cv::Rect part(5, 3, 333, 217);
  Extractor extractor({}, device());
  const Features features = extractor.extract(image_view(wrap(image, image_copy)(part)),
                                              mask_view(wrap(mask, mask_copy)(part)));
  ASSERT_GT(features.size(), 100);
  EXPECT_TRUE(
      same_bytes(features, extractor.extract(image_view(image(part)), mask_view(mask(part)))));

  const cv::Mat rows = to_opencv(features.descriptors);
  const Buffer rows_copy = copy_to(rows, device());
  Matcher matcher({}, device());
  EXPECT_EQ(fields(to_opencv(matcher.match(descriptors_view(wrap(rows, rows_copy)), features))),
            fields(to_opencv(matcher.match(features, features))));
}

}  // namespace
}  // namespace cudasift::test
