// The whole chain on photographs.

#include <cmath>
#include <cstdio>

#include <opencv2/imgproc.hpp>

#include <cudasift/extractor.hpp>
#include <cudasift/opencv.hpp>

#include "collection/epipolar.hpp"
#include "drawing/outline.hpp"
#include "matching/scenes.hpp"
#include "support/devices.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class PhotographPairs : public OnEachDevice {
 protected:
  static Features extract(const cv::Mat& image) {
    return Extractor({}, device()).extract(image_view(image));
  }

  static std::optional<Homography> fit(const Features& a, const Features& b) {
    return HomographyEstimator({}, device()).homography(a, b, Matcher({}, device()).match(a, b));
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(PhotographPairs);

TEST_P(PhotographPairs, GiveTheTurnBetweenThem) {
  cv::Mat turned = photograph();
  const cv::Size size = turned.size();
  const Features upright = extract(turned);
  cv::Matx33d truth = cv::Matx33d::eye();
  for (int degrees = 0; degrees < 360; degrees += 90) {
    EXPECT_LT(corner_error(fit(upright, extract(turned)).value(), truth, size), 0.5) << degrees;
    truth = cv::Matx33d(0, -1, turned.rows - 1, 1, 0, 0, 0, 0, 1) * truth;
    cv::rotate(turned, turned, cv::ROTATE_90_CLOCKWISE);
  }
}

TEST_P(PhotographPairs, SlowHaveNoModelWhenUnrelated) {
  const std::pair<const char*, const char*> files[] = {
      {"oxford/bark/img1.png", "baboon.jpg"},   {"oxford/boat/img1.png", "aero1.jpg"},
      {"oxford/graf/img1.png", "graf1.png"},    {"oxford/leuven/img1.png", "leuvenA.jpg"},
      {"bench/church_640x480.jpg", "home.jpg"}, {"bench/mountains_1920x1080.jpg", "building.jpg"},
      {"formats/grey8.png", "box_in_scene.png"}};
  std::vector<Features> scenes{extract(blurred_noise({640, 480}))};
  for (const auto& [in_data, in_doc] : files) {
    scenes.push_back(extract(read_grey(data_file(in_data, in_doc))));
  }
  HomographyEstimator estimator({}, device());
  for (std::size_t a = 0; a < scenes.size(); ++a) {
    for (std::size_t b = 0; b < scenes.size(); ++b) {
      if (a == b) continue;
      for (const float ratio : {0.8F, 1.0F}) {
        SCOPED_TRACE(testing::Message() << a << " and " << b << " at a ratio of " << ratio);
        const std::vector<Match> matches = Matcher({ratio}, device()).match(scenes[a], scenes[b]);
        EXPECT_FALSE(estimator.homography(scenes[a], scenes[b], matches));
        if (ratio == 1 || device().is_cuda()) continue;
        EXPECT_FALSE(
            collection::fit_fundamental(scenes[a].keypoints, scenes[b].keypoints, matches, {}));
      }
    }
  }
}

TEST_P(PhotographPairs, SlowRecoverAsManyOxfordHomographiesAsOpenCv) {
  if (!has_data_folder()) GTEST_SKIP() << "CUDASIFT_DATA is not set";
  int within_5 = 0;
  int within_3 = 0;
  for (const char* scene : {"bark", "boat", "graf", "leuven"}) {
    const std::filesystem::path folder = data_file("oxford") / scene;
    const cv::Mat first = read_grey(folder / "img1.png");
    const Features a = extract(first);
    for (int k = 2; k <= 6; ++k) {
      const auto model = fit(a, extract(read_grey(folder / cv::format("img%d.png", k))));
      const cv::Matx33d truth = demo::read_homography(folder / cv::format("H1to%dp", k));
      const double error = model ? corner_error(*model, truth, first.size()) : INFINITY;
      RecordProperty(cv::format("%s_%d", scene, k), cv::format("%.2f", error));
      within_5 += error <= 5 ? 1 : 0;
      within_3 += error <= 3 ? 1 : 0;
    }
  }
  std::printf("Of 20 pairs, %d are within 5 px and %d within 3 px\n", within_5, within_3);
  EXPECT_GE(within_5, 17);
  EXPECT_GE(within_3, 15);
}

}  // namespace
}  // namespace cudasift::test
