#include <cudasift/homography.hpp>

#include <algorithm>
#include <cmath>

#include <Eigen/Geometry>

#include <cudasift/eigen.hpp>

#include "drawing/outline.hpp"
#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

class Fitting : public OnEachDevice {
 protected:
  static std::optional<Homography> fit(const Scene& scene, const HomographyOptions& options = {}) {
    return HomographyEstimator(options, device()).homography(scene.a, scene.b, scene.matches);
  }

  static double error_of_fit(const Scene& scene, const HomographyOptions& options = {}) {
    const std::optional<Homography> model = fit(scene, options);
    return model ? corner_error(*model, scene.b_from_a, scene.size) : INFINITY;
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Fitting);

TEST_P(Fitting, RecoversPlanesAmongOutliers) {
  for (int seed = 1; seed <= 12; ++seed) {
    const int outliers = seed % 3 * 600;
    EXPECT_LT(error_of_fit(planar_scene(300, outliers, seed)), 0.4) << "seed " << seed;
  }
}

TEST_P(Fitting, IsExactOnExactPoints) {
  EXPECT_LT(error_of_fit(planar_scene(20, 0, 1, 0)), 0.002);
  EXPECT_LT(error_of_fit(planar_scene(500, 500, 2, 0, {12'000, 9000})), 0.02);
  EXPECT_LT(error_of_fit(planar_scene(500, 500, 4, 0, {70'000, 2000})), 0.1);
}

TEST_P(Fitting, RefinesOnAllOfManyMatches) {
  EXPECT_LT(error_of_fit(planar_scene(30'000, 20'000, 1)), 0.04);
}

TEST_P(Fitting, FitsAsFewMatchesAsItIsAllowed) {
  const Scene scene = planar_scene(8, 0, 1, 0);
  EXPECT_FALSE(fit(scene));
  HomographyOptions options;
  options.min_inliers = 4;
  EXPECT_LT(error_of_fit(scene, options), 0.01);
  Scene four = planar_scene(0, 0, 1);
  for (const cv::Point2d corner : demo::corners(four.size))
    four.add(corner, demo::transfer(four.b_from_a, corner));
  EXPECT_LT(error_of_fit(four, options), 0.01);
}

TEST_P(Fitting, FlagsTheInliersOfTheReturnedMatrix) {
  for (const int inliers : {60, 1000, 9000}) {
    // This much noise leaves many errors near the threshold.
    const Scene scene = planar_scene(inliers, inliers / 2, inliers, 1.8);
    const Homography model = fit(scene).value();
    const MatchedPoints ends = matched_points(scene.a, scene.b, scene.matches);
    const Eigen::Matrix2Xd moved =
        (to_eigen(model) * ends.a.cast<double>().colwise().homogeneous()).colwise().hnormalized();
    const Eigen::ArrayXd errors = (moved - ends.b.cast<double>()).colwise().norm();
    const Eigen::ArrayX<std::uint8_t> flags = (errors <= 3).cast<std::uint8_t>();

    EXPECT_EQ(model.inliers, std::vector<std::uint8_t>(flags.begin(), flags.end()));
    EXPECT_EQ(model.inlier_count, flags.count());
    EXPECT_EQ(model.match_count, errors.size());
    const double squares = (errors.square() * flags.cast<double>()).sum();
    EXPECT_NEAR(model.residual, std::sqrt(squares / model.inlier_count), 1e-4);
    EXPECT_EQ(model.b_from_a[8], 1);
  }
}

TEST_P(Fitting, HasNoModelForUnderFourMatches) {
  HomographyOptions lenient;
  lenient.min_inliers = 4;
  for (int count = 0; count < 4; ++count) EXPECT_FALSE(fit(planar_scene(count, 0, 1), lenient));
}

TEST_P(Fitting, HasNoModelForCollinearMatches) {
  for (int seed = 1; seed <= 8; ++seed) {
    Scene scene = planar_scene(0, seed % 2 * 300, seed);
    cv::RNG random(seed);
    for (int i = 0; i < 200; ++i) {
      const cv::Point2d point(5.0 * i, 100 + 0.4 * seed * i);
      const cv::Point2d error{random.gaussian(0.5), random.gaussian(0.5)};
      scene.add(point, demo::transfer(scene.b_from_a, point) + error);
    }
    EXPECT_FALSE(fit(scene)) << "seed " << seed;
  }
}

TEST_P(Fitting, HasNoModelForManyMatchesToFewSpots) {
  Scene scene = planar_scene(0, 600, 1);
  for (Match& match : scene.matches) match.train %= 5;
  EXPECT_FALSE(fit(scene));
}

TEST_P(Fitting, SlowHasNoModelForRandomMatchesHoweverMany) {
  for (const int count : {20, 300, 4000, 200'000}) {
    for (const cv::Size size : {cv::Size(60, 40), cv::Size(320, 240), cv::Size(4000, 3000)}) {
      EXPECT_FALSE(fit(planar_scene(0, count, count, 0, size))) << count << " in " << size;
    }
  }
}

TEST_P(Fitting, TakesBadMatchesForOutliers) {
  Scene scene = planar_scene(100, 0, 1);
  scene.matches[0].query = -1;
  scene.matches[1].train = 100;
  scene.a[2].x = NAN;
  scene.b[3].y = INFINITY;
  scene.a[4].y = 1e38F;
  const Homography model = fit(scene).value();
  EXPECT_EQ(model.inlier_count, 95);
  EXPECT_EQ(std::count(model.inliers.begin(), model.inliers.begin() + 5, 1), 0);
  EXPECT_LT(corner_error(model, scene.b_from_a, scene.size), 0.6);
}

TEST_P(Fitting, EnqueuesWhatTheWaitingCallReturns) {
  constexpr int kCapacity = 6000;
  DeviceFeatures a(kCapacity, device());
  DeviceFeatures b(kCapacity, device());
  DeviceMatches matches(kCapacity, device());
  const DeviceHomography model(kCapacity, device());
  HomographyEstimator estimator({}, device());
  const Buffer workspace(estimator.workspace_bytes(kCapacity), device());
  estimator.reserve(kCapacity, 0, workspace.data(), workspace.size());

  for (const int inliers : {2500, 0, 100}) {
    const Scene scene = planar_scene(inliers, inliers, 1);
    a.upload({scene.a, Descriptors(scene.a.size())});
    b.upload({scene.b, Descriptors(scene.b.size())});
    matches.upload(scene.matches);
    estimator.homography_async(a, b, matches, model);
    EXPECT_EQ(model.download(), fit(scene));
    EXPECT_EQ(model.download().has_value(), inliers > 0);
  }
}

TEST_P(Fitting, TakesEigenPoints) {
  const Scene scene = planar_scene(100, 50, 1);
  const Eigen::Matrix2Xf a = points(scene.a);
  const Eigen::Matrix2Xf b = points(scene.b);
  HomographyEstimator estimator({}, device());
  EXPECT_EQ(estimator.homography(points_view(a), points_view(b), scene.matches),
            fit(scene).value());
}

TEST_P(Fitting, EnqueuesOnlyWhatFits) {
  const DeviceFeatures points(10, device());
  const DeviceMatches matches(10, device());
  const DeviceHomography too_small(9, device());
  HomographyEstimator estimator({}, device());
  const auto enqueue = [&] { estimator.homography_async(points, points, matches, too_small); };
  EXPECT_THAT(enqueue, throws_naming("reserve"));
  estimator.reserve(5);
  EXPECT_THAT(enqueue, throws_naming("matches", "given 5"));
  estimator.reserve(10);
  EXPECT_THAT(enqueue, throws_naming("output", "capacity of 9"));
}

TEST(HomographyOptionRanges, AreChecked) {
  const auto constructing = [](HomographyOptions options) {
    return [options] { HomographyEstimator(options, Device::cpu()); };
  };
  EXPECT_THAT(constructing({0}), throws_naming("threshold"));
  EXPECT_THAT(constructing({NAN}), throws_naming("threshold"));
  EXPECT_THAT(constructing({3, 0}), throws_naming("hypotheses"));
  EXPECT_THAT(constructing({3, 100, 3}), throws_naming("min_inliers"));
}

TEST(CpuFitting, IsTheSameAtEachThreadCount) {
  const Scene scene = planar_scene(200, 400, 1);
  const auto fit = [&](int threads) {
    HomographyEstimator estimator({}, Device::cpu(threads));
    return estimator.homography(scene.a, scene.b, scene.matches).value();
  };
  for (const char* set : {"baseline", "avx2", "avx512"}) {
    const ScopedVariable chosen("CUDASIFT_CPU_ISA", set);
    EXPECT_EQ(fit(1), fit(5)) << set;
    EXPECT_LT(corner_error(fit(1), scene.b_from_a, scene.size), 0.4) << set;
  }
}

}  // namespace
}  // namespace cudasift::test
