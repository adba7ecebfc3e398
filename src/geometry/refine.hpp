#pragma once

// Gauss-Newton on the errors in B, with Tukey's weights.

#include <Eigen/LU>

#include "geometry/pairs.hpp"
#include "geometry/team.hpp"

namespace cudasift::geometry {

// A step replaces H by (I + D) H, with D's last entry 0. It moves the point p = (u, v, 1) of B by
//
//   du = D.row(0) p - u D.row(2) p        dv = D.row(1) p - v D.row(2) p,
//
// so the normal equations need only these weighted sums, where r is the error, s is u^2 + v^2 and
// t is u r.x + v r.y.
// clang-format off
enum Moment {
  k1, kU, kV, kUU, kUV, kVV, kUUU, kUUV, kUVV, kVVV, kSUU, kSUV, kSVV,
  kXU, kXV, kX, kYU, kYV, kY, kTU, kTV, kMoments
};
// clang-format on

CUDASIFT_HD Sums<kMoments> moments(float weight, float u, float v, float rx, float ry) {
  const float wu = weight * u;
  const float wv = weight * v;
  const float uu = wu * u;
  const float uv = wu * v;
  const float vv = wv * v;
  const float s = u * u + v * v;
  const float t = u * rx + v * ry;
  // clang-format off
  return {weight, wu, wv, uu, uv, vv, uu * u, uu * v, vv * u, vv * v, s * uu, s * uv, s * vv,
          rx * wu, rx * wv, rx * weight, ry * wu, ry * wv, ry * weight, t * wu, t * wv};
  // clang-format on
}

/// D. Its first two rows share one 3x3 block of the equations; eliminating them leaves a 2x2.
CUDASIFT_HD Eigen::Matrix3f solve_step(const Sums<kMoments>& m) {
  using Coupling = Eigen::Matrix<float, 3, 2>;
  const Eigen::Matrix3f affine =
      matrix_of<3, 3>({m[kUU], m[kUV], m[kU], m[kUV], m[kVV], m[kV], m[kU], m[kV], m[k1]});
  const Coupling couplings[] = {
      matrix_of<3, 2>({m[kUUU], m[kUUV], m[kUUV], m[kUVV], m[kUU], m[kUV]}),
      matrix_of<3, 2>({m[kUUV], m[kUVV], m[kUVV], m[kVVV], m[kUV], m[kVV]})};
  const Eigen::Vector3f gradients[] = {{m[kXU], m[kXV], m[kX]}, {m[kYU], m[kYV], m[kY]}};
  Eigen::Matrix2f schur = matrix_of<2, 2>({m[kSUU], m[kSUV], m[kSUV], m[kSVV]});
  Eigen::Vector2f gradient(-m[kTU], -m[kTV]);

  const Eigen::Matrix3f inverse = affine.inverse();
  for (int row = 0; row < 2; ++row) {
    const Coupling solved = inverse * couplings[row];
    schur -= solved.transpose() * couplings[row];
    gradient += solved.transpose() * gradients[row];
  }
  const Eigen::Vector2f perspective = schur.inverse() * gradient;

  Eigen::Matrix3f step;
  for (int row = 0; row < 2; ++row) {
    step.row(row) = (inverse * (gradients[row] + couplings[row] * perspective)).transpose();
  }
  step.row(2) = Eigen::RowVector3f(perspective.x(), perspective.y(), 0);
  return step;
}

/// One step, in which pairs with an error beyond `radius` have no weight.
template <class Team>
CUDASIFT_HD Estimate refine_once(Team& team, const Pairs& pairs, const Estimate& estimate,
                                 float radius) {
  // Brings an image's coordinates near 1, so that no determinant leaves the range of a float.
  const float unit = 256 * radius;
  const float per_unit = 1 / unit;
  const Sums<kMoments> sums = team.template sum<kMoments>(pairs.count, [=](int i) {
    const Transfer transfer(estimate.b_from_a, pairs[i]);
    const float score = agreement(transfer, radius);
    const auto scaled = [&](float length) { return score > 0 ? length * per_unit : 0; };
    return moments(score * score, scaled(transfer.x - estimate.centre.x()),
                   scaled(transfer.y - estimate.centre.y()), scaled(transfer.dx),
                   scaled(transfer.dy));
  });

  const Eigen::Matrix3f step = solve_step(sums);
  if (!(step.cwiseAbs().sum() < INFINITY)) return estimate;  // Too few pairs have weight.
  const Eigen::Matrix3f scaled =
      similarity(per_unit, -per_unit * estimate.centre) * estimate.b_from_a;
  return {estimate.b_from_a + similarity(unit, estimate.centre) * (step * scaled),
          estimate.centre + Eigen::Vector2f(sums[kU], sums[kV]) * (unit / sums[k1])};
}

/// The radius begins `widening` times too large, to draw in the inliers that a hypothesis from four
/// noisy points misses, and shrinks with each step.
template <class Team>
CUDASIFT_HD Estimate refine(Team& team, const Pairs& pairs, Estimate estimate, float threshold,
                            float widening, int steps) {
  constexpr float kShrink = 0.7F;
  for (int step = 0; step < steps; ++step) {
    estimate = refine_once(team, pairs, estimate, widening * threshold);
    widening = fmaxf(widening * kShrink, 1);
  }
  return estimate;
}

}  // namespace cudasift::geometry
