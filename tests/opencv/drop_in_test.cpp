// cudasift::SIFT against cv::SIFT, with no shift in between.

#include <future>

#include <opencv2/stitching.hpp>

#include <cudasift/opencv.hpp>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

Features to_features(const std::vector<cv::KeyPoint>& keypoints, const cv::Mat& descriptors) {
  Features features{from_opencv(keypoints), std::vector<Descriptor>(descriptors.rows)};
  for (int row = 0; row < descriptors.rows; ++row) {
    descriptors.row(row).convertTo(cv::Mat(1, kDescriptorBytes, CV_8U, &features.descriptors[row]),
                                   CV_8U);
  }
  return features;
}

Features found_by(cv::Feature2D& sift, const cv::Mat& image, const cv::Mat& mask = {}) {
  std::vector<cv::KeyPoint> keypoints;
  cv::Mat descriptors;
  sift.detectAndCompute(image, mask, keypoints, descriptors);
  EXPECT_EQ(descriptors.size(), cv::Size(sift.descriptorSize(), keypoints.size()));
  EXPECT_EQ(descriptors.type(), sift.descriptorType());
  return to_features(keypoints, descriptors);
}

Features computed_by(cv::Feature2D& sift, const cv::Mat& image,
                     std::vector<cv::KeyPoint> keypoints) {
  cv::Mat descriptors;
  sift.compute(image, keypoints, descriptors);
  EXPECT_EQ(descriptors.rows, keypoints.size());
  return to_features(keypoints, descriptors);
}

class DropIn : public OnEachDevice {
 protected:
  template <class... Arguments>
  static cv::Ptr<SIFT> ours(Arguments... arguments) {
    const cv::Ptr<SIFT> sift = SIFT::create(arguments...);
    sift->setDevice(device());
    return sift;
  }

  void expect_opencvs_descriptors(const std::vector<cv::KeyPoint>& keypoints) const {
    ASSERT_GT(keypoints.size(), 100);
    const Features features = computed_by(*ours(), image, keypoints);
    EXPECT_EQ(features.keypoints, from_opencv(keypoints));
    EXPECT_TRUE(has_parity(features, computed_by(*theirs, image, keypoints)));
  }

  const cv::Ptr<cv::SIFT> theirs = cv::SIFT::create();
  const cv::Mat image = photograph();
};
CUDASIFT_SUITE_ON_EACH_DEVICE(DropIn);

TEST_P(DropIn, HasParityInGreyAndColour) {
  const cv::Ptr<cv::SIFT> sift = ours();
  EXPECT_EQ(sift->descriptorType(), theirs->descriptorType());
  EXPECT_EQ(sift->defaultNorm(), theirs->defaultNorm());
  EXPECT_EQ(sift->getDefaultName(), theirs->getDefaultName());
  for (const cv::Mat& pixels : {image, colour_photograph()(cv::Rect(3, 5, 444, 301))}) {
    EXPECT_TRUE(has_parity(found_by(*sift, pixels), found_by(*theirs, pixels)));
  }
}

TEST_P(DropIn, TakesOpenCvsArguments) {
  EXPECT_TRUE(has_parity(found_by(*ours(0, 4, 0.03, 8, 1.4, CV_8U), image),
                         found_by(*cv::SIFT::create(0, 4, 0.03, 8, 1.4, CV_8U), image)));
}

TEST_P(DropIn, DetectThenComputeEqualsBothAtOnce) {
  const auto sift = ours();
  std::vector<cv::KeyPoint> keypoints;
  sift->detect(image, keypoints);
  EXPECT_TRUE(same_bytes(computed_by(*sift, image, keypoints), found_by(*sift, image)));
}

TEST_P(DropIn, TheCapKeepsAllThatTieWithTheLast) {
  for (const cv::Mat& pixels : {blurred_noise({120, 90}), checkerboard()}) {
    const Features all = found_by(*ours(), pixels);
    bool tied = false;
    for (const int cap : {1, 2, 3, 4, 50, 51, 52, INT_MAX}) {
      std::vector<cv::KeyPoint> expected = to_opencv(all.keypoints);
      cv::KeyPointsFilter::retainBest(expected, cap);
      const Features kept = found_by(*ours(cap), pixels);
      EXPECT_EQ(sorted(kept).keypoints, sorted({from_opencv(expected), {}}).keypoints) << cap;
      EXPECT_TRUE(same_bytes(sorted(kept), best(all, kept.size()))) << cap;
      tied = tied || kept.size() > static_cast<std::size_t>(cap);
    }
    EXPECT_TRUE(tied);
  }
}

TEST_P(DropIn, TheMaskIsReadAtOpenCvsPositionAfterTheCap) {
  cv::Mat1b mask(image.size());
  cv::RNG(1).fill(mask, cv::RNG::UNIFORM, 0, 2);
  for (const int cap : {0, 1'000}) {
    EXPECT_TRUE(has_parity(found_by(*ours(cap), image, mask),
                           found_by(*cv::SIFT::create(cap), image, mask)))
        << cap;
  }
  EXPECT_EQ(found_by(*ours(), image, cv::Mat1b(image.size(), 0)).size(), 0);
}

TEST_P(DropIn, OpenCvsKeypointsGetItsDescriptorsWithAndWithoutDoubling) {
  std::vector<cv::KeyPoint> keypoints;
  theirs->detect(image, keypoints);
  expect_opencvs_descriptors(keypoints);
  const auto undoubled = [](const Keypoint& k) { return (k.octave & 0xFF) != 0xFF; };
  expect_opencvs_descriptors(
      to_opencv(filtered({from_opencv(keypoints), {}}, undoubled).keypoints));
}

TEST_P(DropIn, OtherDetectorsKeypointsGetOpenCvsDescriptors) {
  std::vector<cv::KeyPoint> keypoints;
  cv::FastFeatureDetector::create(40)->detect(image, keypoints);
  expect_opencvs_descriptors(keypoints);
  cv::ORB::create(300, 1.2F, 4)->detect(image, keypoints);
  expect_opencvs_descriptors(keypoints);
}

TEST_P(DropIn, WritesIntoTheCallersMatrixWhereThatFits) {
  const auto sift = ours(0, 3, 0.04, 10, 1.6, CV_8U);
  const Features expected = found_by(*sift, image);
  std::vector<cv::KeyPoint> keypoints;
  const cv::Mat1b wider(static_cast<int>(expected.size()), 200, 7);
  cv::Mat part = wider.colRange(0, kDescriptorBytes);
  sift->detectAndCompute(image, cv::noArray(), keypoints, part);
  EXPECT_TRUE(same_bytes(to_features(keypoints, wider.colRange(0, kDescriptorBytes)), expected));

  cv::UMat shared;
  sift->detectAndCompute(image.getUMat(cv::ACCESS_READ), cv::noArray(), keypoints, shared);
  EXPECT_TRUE(same_bytes(to_features(keypoints, shared.getMat(cv::ACCESS_READ)), expected));
}

TEST_P(DropIn, NothingFoundGivesEmptyResults) {
  EXPECT_EQ(found_by(*ours(), cv::Mat1b(50, 50, 9)).size(), 0);
  EXPECT_EQ(found_by(*ours(0, 3, 0.04, 10, 1.6, CV_8U), cv::Mat1b(1, 1, 9)).size(), 0);
  EXPECT_EQ(computed_by(*ours(), image, {}).size(), 0);
}

TEST_P(DropIn, SettersAndStorageTakeEffect) {
  const auto sift = ours();
  found_by(*sift, image);
  sift->setNFeatures(200);
  sift->setNOctaveLayers(4);
  sift->setContrastThreshold(0.03);
  sift->setEdgeThreshold(8);
  sift->setSigma(1.4);
  const Features expected = found_by(*ours(200, 4, 0.03, 8, 1.4), image);
  EXPECT_TRUE(same_bytes(found_by(*sift, image), expected));

  cv::FileStorage storage(".yml", cv::FileStorage::WRITE | cv::FileStorage::MEMORY);
  sift->write(storage);
  const cv::FileStorage stored(storage.releaseAndGetString(), cv::FileStorage::MEMORY);
  const auto copy = ours();
  copy->read(stored.root());
  EXPECT_EQ(std::tuple(copy->getNFeatures(), copy->getNOctaveLayers(), copy->getContrastThreshold(),
                       copy->getEdgeThreshold(), copy->getSigma(), copy->getDevice()),
            std::tuple(200, 4, 0.03, 8, 1.4, device()));
}

TEST_P(DropIn, ErrorsAreOpenCvsAndDoNoHarm) {
  const auto sift = ours();
  const auto refuses = [](const char* naming) { return throws_naming<cv::Exception>(naming); };
  EXPECT_THAT([] { SIFT::create(0, 3, 0.04, 10, 1.6, true); }, refuses("enable_precise_upscale"));
  EXPECT_THAT([] { SIFT::create(0, 3, 0.04, 10, 1.6, CV_8U, true); }, refuses("precise"));
  EXPECT_THAT([] { SIFT::create(0, 3, 0.04, 10, 1.6, CV_16U); }, refuses("descriptorType"));
  EXPECT_THAT([] { SIFT::create(0, 0); }, refuses("layers"));
  EXPECT_THAT([&] { sift->setSigma(99); }, refuses("sigma"));
  EXPECT_THAT([&] { found_by(*sift, {}); }, refuses("empty"));
  EXPECT_THAT([&] { found_by(*sift, cv::Mat1f(image)); }, refuses("CV_8U"));
  EXPECT_THAT([&] { found_by(*sift, image, cv::Mat1f(image)); }, refuses("mask"));
  EXPECT_THAT([&] { found_by(*sift, image, cv::Mat1b(9, 9, 1)); }, refuses("mask"));
  const cv::KeyPoint below_the_pyramid(9, 9, 4, 0, 0, 0xFE);
  EXPECT_THAT([&] { computed_by(*sift, image, {below_the_pyramid}); }, refuses("octave -2"));
  EXPECT_TRUE(same_bytes(found_by(*sift, image), found_by(*ours(), image)));

  sift->setDevice(Device::cuda(99));
  EXPECT_THAT([&] { found_by(*sift, image); }, refuses("cuda:99"));
}

TEST_P(DropIn, ThreadsMayShareOne) {
  const auto sift = ours();
  const auto find = [&](int seed) { return found_by(*sift, blurred_noise({80 + seed, 80}, seed)); };
  std::vector<std::future<Features>> results;
  for (int seed = 0; seed < 8; ++seed)
    results.push_back(std::async(std::launch::async, find, seed));
  for (int seed = 0; seed < 8; ++seed) EXPECT_TRUE(same_bytes(results[seed].get(), find(seed)));
}

TEST_P(DropIn, SlowStitcherJoinsTwoPartsOfAPhotograph) {
  const cv::Mat whole = colour_photograph();
  const std::vector<cv::Mat> parts{whole.colRange(0, 320).clone(),
                                   whole.colRange(160, 480).clone()};
  const cv::Ptr<cv::Stitcher> stitcher = cv::Stitcher::create(cv::Stitcher::SCANS);
  stitcher->setFeaturesFinder(ours());
  cv::Mat panorama;
  ASSERT_EQ(stitcher->stitch(parts, panorama), cv::Stitcher::OK);
  const std::vector<cv::detail::CameraParams> cameras = stitcher->cameras();
  EXPECT_NEAR(std::abs(cameras[0].R.at<float>(0, 2) - cameras[1].R.at<float>(0, 2)), 160, 0.5);
  EXPECT_NEAR(panorama.cols, whole.cols, 2);
  EXPECT_NEAR(panorama.rows, whole.rows, 2);
}

}  // namespace
}  // namespace cudasift::test
