// What holds for every model, the hard scenes, and the verdicts.

#include <cudasift/estimator.hpp>

#include <algorithm>
#include <cmath>

#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

class Estimating : public OnEachDevice {
 protected:
  static std::optional<Fit> fit(Model kind, const Scene& scene, const FitOptions& options = {}) {
    return Estimator(kind, options, device())
        .fit({scene.a, kCamera}, {scene.b, kCamera}, scene.matches);
  }

  static Fit verify(const Scene& scene, const Camera& camera = kCamera) {
    return Verifier({}, device()).verify({scene.a, camera}, {scene.b, camera}, scene.matches);
  }

  static void expect_no_model(const Scene& scene) {
    for (const Model kind : kModels) EXPECT_FALSE(fit(kind, scene)) << name(kind);
  }

  // On exact points of the same scene.
  static double worst_error(const std::optional<Fit>& model, const Scene& exact) {
    return model ? cv::norm(errors_of(*model, exact), cv::NORM_INF) : INFINITY;
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Estimating);

TEST_P(Estimating, RecoversEachModelAmongOutliers) {
  for (const Model kind : kModels) {
    for (int seed = 1; seed <= 3; ++seed) {
      const std::optional<Fit> model = fit(kind, scene_for(kind, 400, 200 * seed, seed, 0.5));
      EXPECT_LT(worst_error(model, scene_for(kind, 100, 0, seed, 0)), 0.6)
          << name(kind) << ", seed " << seed;
    }
  }
}

TEST_P(Estimating, FlagsTheInliersOfEachReturnedMatrix) {
  for (const Model kind : kModels) {
    // This much noise leaves many errors near the threshold.
    const Scene scene = scene_for(kind, 300, 100, 2, 1.8);
    const Fit model = fit(kind, scene).value();
    const std::vector<double> errors = errors_of(model, scene);
    int behind = 0;
    for (std::size_t i = 0; i < errors.size(); ++i) {
      if (kind == Model::essential && errors[i] <= 3 && model.inliers[i] == 0) {
        ++behind;
      } else {
        EXPECT_EQ(model.inliers[i], errors[i] <= 3) << name(kind) << ", match " << i;
      }
    }
    EXPECT_LE(behind, 2);
    EXPECT_EQ(model.kind, kind);
    EXPECT_EQ(model.inlier_count, cv::countNonZero(model.inliers));
    EXPECT_NEAR(model.residual,
                cv::norm(errors, cv::NORM_L2, model.inliers) / std::sqrt(model.inlier_count), 1e-4);
  }
}

TEST_P(Estimating, GivesEachMatrixItsExactForm) {
  const auto matrix = [](Model kind) {
    return cv::Matx33d(fit(kind, scene_for(kind, 100, 20, 3, 1))->matrix().data());
  };
  const cv::Matx33d shift = matrix(Model::translation);
  EXPECT_EQ(shift, cv::Matx33d(1, 0, shift(0, 2), 0, 1, shift(1, 2), 0, 0, 1));
  for (const Model kind : {Model::rigid, Model::similarity}) {
    const cv::Matx33d m = matrix(kind);
    EXPECT_EQ(m, cv::Matx33d(m(0, 0), -m(1, 0), m(0, 2), m(1, 0), m(0, 0), m(1, 2), 0, 0, 1));
  }
  EXPECT_NEAR(cv::determinant(matrix(Model::rigid)), 1, 1e-14);
  EXPECT_EQ(matrix(Model::affine).row(2), cv::Matx13d(0, 0, 1));
  cv::Vec3d singular;
  cv::SVD::compute(matrix(Model::fundamental), singular);
  EXPECT_LT(singular[2], 1e-9 * singular[1]);
  cv::SVD::compute(matrix(Model::essential), singular);
  EXPECT_LT(cv::norm(singular - cv::Vec3d(1, 1, 0)), 1e-9);
}

TEST_P(Estimating, GivesThePoseOfBFromA) {
  const Camera other{800, 820, 450, 380};
  for (int seed = 1; seed <= 4; ++seed) {
    Scene scene = deep_scene(300, 200, seed, 0.3);
    for (Keypoint& point : scene.b) {
      point.x = (point.x - kCamera.cx) / kCamera.fx * other.fx + other.cx;
      point.y = (point.y - kCamera.cy) / kCamera.fy * other.fy + other.cy;
    }
    const auto model = Estimator(Model::essential, {}, device())
                           .fit({scene.a, kCamera}, {scene.b, other}, scene.matches);
    EXPECT_LT(pose_error(model.value(), scene), 0.4) << "seed " << seed;
  }
}

TEST_P(Estimating, SlowIsNotMisledByADominantPlane) {
  for (int seed = 1; seed <= 10; ++seed) {
    const Scene scene = deep_scene(1500, 500, seed, 0.3, 0.98);
    const Scene off_the_plane = deep_scene(100, 0, seed, 0);
    for (const Model kind : {Model::fundamental, Model::essential}) {
      EXPECT_LT(worst_error(fit(kind, scene, {1}), off_the_plane), 1.5)
          << name(kind) << ", seed " << seed;
    }
  }
}

TEST_P(Estimating, FitsEachModelToAnImageAndItself) {
  Scene scene = planar_scene(0, 200, 1);
  scene.b = scene.a;
  for (const Model kind : kModels) {
    if (kind == Model::essential) continue;  // No direction of travel is better than another.
    EXPECT_EQ(fit(kind, scene).value_or(Fit{}).inlier_count, 200) << name(kind);
  }
  EXPECT_EQ(verify(scene).verdict, Verdict::planar_or_panoramic);
}

TEST_P(Estimating, WeighsSmallKeypointsMost) {
  // Every other keypoint is large, and off by one pixel.
  Scene scene = scene_for(Model::translation, 200, 0, 1, 0.5);
  for (std::size_t i = 0; i < scene.a.size(); i += 2) {
    scene.a[i].size = scene.b[i].size = 40;
    scene.b[i].x += 1;
  }
  const Scene exact = scene_for(Model::translation, 10, 0, 1, 0);
  EXPECT_LT(worst_error(fit(Model::translation, scene), exact), 0.2);
}

TEST_P(Estimating, NeedsNoMatchesForPairedPoints) {
  const Scene scene = deep_scene(100, 50, 1, 0.5);
  Estimator estimator(Model::fundamental, {}, device());
  EXPECT_EQ(estimator.fit(scene.a, scene.b), fit(Model::fundamental, scene).value());
  const std::vector<Keypoint> fewer(10);
  EXPECT_THAT([&] { estimator.fit(scene.a, fewer); }, throws_naming("150 points", "b has 10"));
}

TEST_P(Estimating, NeedsSoundCamerasForAnEssentialMatrix) {
  const Scene scene = deep_scene(100, 0, 1, 0.5);
  Estimator estimator(Model::essential, {}, device());
  const auto with = [&](Camera camera) {
    return [&, camera] { estimator.fit({scene.a, kCamera}, {scene.b, camera}, scene.matches); };
  };
  EXPECT_THAT(with({}), throws_naming("essential", "cameras"));
  EXPECT_THAT(with({-5, 5, 0, 0}), throws_naming("focal lengths above 0"));
  EXPECT_THAT(with({5, 5, NAN, 0}), throws_naming("finite"));
}

TEST_P(Estimating, HasNoModelForTooFewOrUnusablePoints) {
  for (const int count : {0, 1, 4, 7, 14}) {
    expect_no_model(scene_for(Model::translation, count, 0, 1, 0));
  }
  for (const float value : {NAN, INFINITY, 1e38F}) {
    Scene scene = scene_for(Model::translation, 40, 0, 1, 0);
    for (Keypoint& point : scene.b) point.y = value;
    expect_no_model(scene);
  }
}

TEST_P(Estimating, SlowHasNoModelForRepeatedOrCollinearPoints) {
  for (int seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    Scene repeated = scene_for(Model::translation, 300, 0, seed, 0.3);
    for (Match& match : repeated.matches) match.query = match.train %= 3 * seed - 2;
    expect_no_model(repeated);

    Scene to_few_spots = planar_scene(0, 300, seed);
    for (Match& match : to_few_spots.matches) match.train %= seed;
    expect_no_model(to_few_spots);

    Scene collinear = planar_scene(0, seed % 2 * 200, seed);
    cv::RNG random(seed);
    for (int i = 0; i < 200; ++i) {
      const cv::Point2d point(5.0 * i, 100 + 0.4 * seed * i);
      collinear.add(point, point + cv::Point2d(20 + random.gaussian(0.5), random.gaussian(0.5)));
    }
    expect_no_model(collinear);
  }
}

TEST_P(Estimating, SlowHasNoModelForRandomMatchesHoweverMany) {
  for (const int count : {25, 60, 300, 4000, 100'000}) {
    for (const cv::Size size : {cv::Size(60, 40), cv::Size(320, 240), cv::Size(4000, 3000)}) {
      SCOPED_TRACE(testing::Message() << count << " in " << size);
      expect_no_model(planar_scene(0, count, count, 0, size));
    }
  }
}

TEST_P(Estimating, GivesEachVerdict) {
  const Scene deep = deep_scene(300, 100, 1, 0.5);
  const Fit calibrated = verify(deep);
  EXPECT_EQ(calibrated.verdict, Verdict::calibrated);
  EXPECT_EQ(calibrated, fit(Model::essential, deep).value());

  for (const Camera camera : {Camera{}, Camera{150, 900, 0, 0}}) {
    const Fit uncalibrated = verify(deep, camera);
    EXPECT_EQ(uncalibrated.verdict, Verdict::uncalibrated);
    EXPECT_EQ(uncalibrated, fit(Model::fundamental, deep).value());
  }

  const Scene flat = deep_scene(300, 100, 1, 0.5, 1);
  const Fit planar = verify(flat);
  EXPECT_EQ(planar.verdict, Verdict::planar_or_panoramic);
  EXPECT_EQ(planar.plane, fit(Model::homography, flat)->b_from_a);
  EXPECT_NEAR(planar.inlier_count, 300, 10);

  const Fit none = verify(planar_scene(0, 200, 1));
  EXPECT_EQ(none.verdict, Verdict::none);
  EXPECT_FALSE(none.found());
}

TEST_P(Estimating, SetsAnOverlayAside) {
  const auto stamped = [](Scene scene) {
    cv::RNG random(1);
    for (int i = 0; i < 120; ++i) {
      const cv::Point2d point(random.uniform(20.0, 600.0), random.uniform(740.0, 790.0));
      scene.add(point, point);
    }
    scene.a.resize(1000, {500, 400});  // Most features have no match.
    return scene;
  };
  const Scene unrelated = stamped(planar_scene(0, 40, 1));
  expect_no_model(unrelated);
  EXPECT_EQ(verify(unrelated).verdict, Verdict::overlay);

  // The scene has fewer matches than the stamp.
  EXPECT_LT(worst_error(fit(Model::homography, stamped(planar_scene(60, 20, 1, 0.3))),
                        planar_scene(100, 0, 1, 0)),
            1);

  Scene from_a_tripod = planar_scene(0, 100, 1);
  from_a_tripod.b = from_a_tripod.a;
  EXPECT_EQ(fit(Model::translation, stamped(from_a_tripod)).value().inlier_count, 220);
}

TEST_P(Estimating, SlowIsTheSameOnEachRunAndFollowsItsSeed) {
  for (const Model kind : {Model::fundamental, Model::essential}) {
    const Scene scene = deep_scene(300, 400, 1, 1);
    EXPECT_EQ(fit(kind, scene), fit(kind, scene).value());
    EXPECT_NE(fit(kind, scene, {3, 10'000, 15, 1})->b_from_a, fit(kind, scene)->b_from_a);
  }
}

TEST(ModelNames, GoBothWays) {
  for (const Model kind : kModels) EXPECT_EQ(parse_model(name(kind)), kind);
  EXPECT_THAT([] { parse_model("rigit"); }, throws_naming("'rigit'", "translation, rigid"));
  EXPECT_THAT([] { Estimator(static_cast<Model>(9), {}, Device::cpu()); }, throws_naming("9"));
}

}  // namespace
}  // namespace cudasift::test
