// The solvers and the steps of refinement, each against a truth that shares no code with it.

#include <cmath>
#include <set>

#include <gtest/gtest.h>
#include <opencv2/calib3d.hpp>

#include "geometry/models/essential.hpp"
#include "geometry/parallax.hpp"
#include "matching/scenes.hpp"

namespace cudasift::geometry {
namespace {

using test::kCamera;

const Scene kScene{0, 0, Status::complete, {kCamera, kCamera}, {kCamera, kCamera}};

std::vector<Pair> pairs_of(const test::Scene& scene) {
  std::vector<Pair> pairs;
  for (std::size_t i = 0; i < scene.a.size(); ++i) {
    pairs.push_back({scene.a[i].x, scene.a[i].y, scene.b[i].x, scene.b[i].y});
  }
  return pairs;
}

template <class Kind>
TwoViewModel reported(const Kind& model, const typename Kind::Estimate& estimate, Model kind) {
  TwoViewModel result;
  result.kind = kind;
  model.report(estimate, result);
  return result;
}

// The solution of one sample that best fits the whole of an exact scene, and its largest error.
template <class Kind>
std::pair<typename Kind::Estimate, double> best_solution(const Kind& model, Model kind,
                                                         const test::Scene& scene) {
  const std::vector<Pair> pairs = pairs_of(scene);
  Sampler sampler({pairs.data(), static_cast<int>(pairs.size())}, 0, 0);
  std::pair best(zero_estimate<typename Kind::Estimate>(), double{INFINITY});
  model.solve(sampler, [&](const typename Kind::Estimate& estimate) {
    const std::vector<double> errors = test::errors_of(reported(model, estimate, kind), scene);
    const double worst = *std::max_element(errors.begin(), errors.end());
    if (worst < best.second) best = {estimate, worst};
  });
  return best;
}

template <class Kind>
Sums<Kind::Step::kTerms> sum_terms(const typename Kind::Step& step, const test::Scene& scene) {
  Sums<Kind::Step::kTerms> sums{};
  for (const Pair& pair : pairs_of(scene)) {
    const auto terms = step.terms(pair, 1);
    for (std::size_t k = 0; k < sums.size(); ++k) sums[k] += terms[k];
  }
  return sums;
}

double squared_errors(const TwoViewModel& model, const test::Scene& scene) {
  const std::vector<double> errors = test::errors_of(model, scene);
  return cv::norm(errors, cv::NORM_L2SQR);
}

// Moves the estimate along each unknown, and compares the cost's differences with J'r and J'J.
template <int N, class Kind>
void expect_true_slopes(const Kind& model, Model kind, int seed) {
  using Equations = NormalEquations<N>;
  const auto estimate = best_solution(model, kind, test::deep_scene(50, 0, seed, 0)).first;
  const test::Scene scene = test::deep_scene(50, 0, seed, 1);
  const typename Kind::Step step(model, estimate);
  const auto sums = sum_terms<Kind>(step, scene);
  for (int k = 0; k < N; ++k) {
    const double curvature = sums[Equations::at(k, k)];
    const double length = 2 / std::sqrt(curvature);
    const auto cost_at = [&](double distance) {
      Sums<Equations::kTerms> move{};
      for (int i = 0; i < N; ++i) move[Equations::at(i, i)] = 1;
      move[Equations::at(N, k)] = static_cast<float>(-distance);
      return squared_errors(reported(model, step.take(move), kind), scene);
    };
    const double ahead = cost_at(length);
    const double behind = cost_at(-length);
    EXPECT_NEAR((ahead - behind) / 4, sums[Equations::at(N, k)] * length, 0.05) << "unknown " << k;
    EXPECT_NEAR((ahead + behind) / 2 - cost_at(0), curvature * length * length, 0.2)
        << "unknown " << k;
  }
}

TEST(Solvers, DrawDistinctPairsEvenly) {
  std::vector<Pair> pool;
  for (int i = 0; i < 9; ++i) pool.push_back({static_cast<float>(i), 0, 0, 0});
  std::vector<int> times_last(pool.size());
  for (int number = 0; number < 900; ++number) {
    Pair sample[7];
    Sampler({pool.data(), 9}, 1, number).draw(sample);
    std::set<float> drawn;
    for (const Pair& pair : sample) drawn.insert(pair.ax);
    EXPECT_EQ(drawn.size(), 7);
    ++times_last.at(static_cast<int>(sample[6].ax));
  }
  for (const int times : times_last) EXPECT_NEAR(times, 100, 35);
}

TEST(Solvers, FindRootsSmallAndLarge) {
  const double truth[] = {-0.7, 0.01, 0.5, -1.5, 40};
  Polynomial<8> product{1, 0, 1};  // z^2 + 1, whose roots are not real.
  for (const double root : truth) {
    for (std::size_t k = product.size() - 1; k > 0; --k) product[k] -= root * product[k - 1];
  }
  const RealRoots found(product);
  ASSERT_EQ(found.count, 5);
  for (int i = 0; i < 5; ++i) {
    EXPECT_NEAR(found.roots[i].x() / found.roots[i].y(), truth[i], 1e-4 * std::abs(truth[i]));
  }
}

TEST(Solvers, FivePointsGiveTheTruePose) {
  const Essential model(Model::essential, kScene, 1);
  for (const double on_plane : {0.0, 1.0}) {
    int solved = 0;
    for (int seed = 1; seed <= 100; ++seed) {
      const test::Scene scene = test::deep_scene(20, 0, seed, 0, on_plane);
      const std::vector<Pair> pairs = pairs_of(scene);
      Sampler sampler({pairs.data(), 20}, 0, 0);
      double error = INFINITY;
      model.solve(sampler, [&](const Pose& pose) {
        error = std::min(error, test::pose_error(reported(model, pose, Model::essential), scene));
      });
      solved += error < 0.5 ? 1 : 0;
    }
    // Floats lose the samples that are badly conditioned, of which a plane gives more.
    EXPECT_GE(solved, on_plane > 0 ? 55 : 85) << on_plane << " of the points on a plane";
  }
}

TEST(Solvers, SevenPointsGiveTheTrueMatrix) {
  const Fundamental model(Model::fundamental, kScene, 1);
  int solved = 0;
  for (int seed = 1; seed <= 100; ++seed) {
    const test::Scene scene = test::deep_scene(20, 0, seed, 0);
    solved += best_solution(model, Model::fundamental, scene).second < 0.1 ? 1 : 0;
  }
  EXPECT_GE(solved, 90);
}

TEST(Solvers, TwoPointsOffAPlaneGiveTheTrueMatrix) {
  for (int seed = 1; seed <= 10; ++seed) {
    const test::Scene scene = test::deep_scene(20, 0, seed, 0);
    // That of the plane at infinity.
    const cv::Matx33f plane =
        test::matrix_of(kCamera) * scene.rotation * test::matrix_of(kCamera).inv();
    const Parallax model(Fundamental(Model::fundamental, kScene, 1), Matrix3f(plane.t().val));
    EXPECT_LT(best_solution(model, Model::fundamental, scene).second, 0.1) << "seed " << seed;
  }
}

TEST(Solvers, EachPlanarModelIsExactOnItsSample) {
  for (const Model kind : test::kPlanarModels) {
    for (int seed = 1; seed <= 10; ++seed) {
      const test::Scene scene = test::scene_for(kind, 20, 0, seed, 0);
      EXPECT_LT(best_solution(Planar(kind, kScene, 1), kind, scene).second, 0.2)
          << name(kind) << ", seed " << seed;
    }
  }
}

TEST(Steps, HaveTheSlopesOfSampsonsDistance) {
  for (int seed = 1; seed <= 4; ++seed) {
    SCOPED_TRACE(testing::Message() << "seed " << seed);
    expect_true_slopes<7>(Fundamental(Model::fundamental, kScene, 1), Model::fundamental, seed);
    expect_true_slopes<5>(Essential(Model::essential, kScene, 1), Model::essential, seed);
  }
}

// The changes of B's plane that keep a model of this kind what it is.
std::vector<cv::Matx33d> freedoms(Model kind) {
  constexpr double kSmall = 1e-5;  // Moves a point by about a hundredth of a pixel.
  const auto entry = [](int index, double value) {
    cv::Matx33d change;
    change.val[index] = value;
    return change;
  };
  const std::vector<cv::Matx33d> all{entry(2, 0.01),
                                     entry(5, 0.01),
                                     entry(3, kSmall) - entry(1, kSmall),
                                     entry(0, kSmall) + entry(4, kSmall),
                                     entry(0, kSmall),
                                     entry(1, kSmall),
                                     entry(6, 1e-8),
                                     entry(7, 1e-8)};
  constexpr int kCounts[] = {2, 3, 4, 6, 8};
  return {all.begin(), all.begin() + kCounts[static_cast<int>(kind)]};
}

TEST(Steps, EndAtTheLeastSquaresOfEachPlanarModel) {
  for (const Model kind : test::kPlanarModels) {
    const Planar model(kind, kScene, 3);
    Planar::Estimate estimate =
        best_solution(model, kind, test::scene_for(kind, 50, 0, 1, 0)).first;
    const test::Scene scene = test::scene_for(kind, 50, 0, 1, 2);
    // With true slopes, two steps are enough.
    for (int i = 0; i < 2; ++i) {
      const Planar::Step step(model, estimate);
      estimate = step.take(sum_terms<Planar>(step, scene));
    }
    const TwoViewModel least = reported(model, estimate, kind);
    for (const cv::Matx33d& change : freedoms(kind)) {
      for (const double sign : {-1, 1}) {
        const cv::Matx33d moved =
            (cv::Matx33d::eye() + sign * change) * cv::Matx33d(least.b_from_a.data());
        TwoViewModel other = least;
        std::copy_n(moved.val, 9, other.b_from_a.begin());
        EXPECT_GT(squared_errors(other, scene), squared_errors(least, scene))
            << name(kind) << change;
      }
    }
  }
}

}  // namespace
}  // namespace cudasift::geometry
