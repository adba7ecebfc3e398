#pragma once

// RANSAC's hypotheses. Each follows from the seed and its number alone, so any thread can make it.

#include "geometry/pairs.hpp"

namespace cudasift::geometry {

/// Four points, moved so that the last is the origin.
struct Quadrilateral {
  Eigen::Matrix3f corners;   ///< The first three, homogeneous, as columns.
  Eigen::Matrix3f adjugate;  ///< The adjugate of `corners`.
  Eigen::Array4f areas;      ///< Twice the signed area of the triangle without each point.

  CUDASIFT_HD explicit Quadrilateral(const Eigen::Matrix<float, 2, 4>& points) {
    for (int i = 0; i < 3; ++i) {
      corners.col(i) = Eigen::Vector3f(points(0, i) - points(0, 3), points(1, i) - points(1, 3), 1);
    }
    for (int i = 0; i < 3; ++i) {
      const Eigen::Vector3f p = corners.col((i + 1) % 3);
      const Eigen::Vector3f q = corners.col((i + 2) % 3);
      areas[i] = p.x() * q.y() - p.y() * q.x();
      adjugate.row(i) = Eigen::RowVector3f(p.y() - q.y(), q.x() - p.x(), areas[i]);
    }
    areas[3] = areas[0] + areas[1] + areas[2];
  }
};

/// The homography through four pairs, or false where no view of a plane gives them.
///
/// With A and B the corners, B diag(d) adj(A) takes each corner to its partner for any d, and takes
/// the origin to the origin for d = the ratios of the areas. Those are also the points' depths.
CUDASIFT_HD bool solve_four_points(const Eigen::Matrix<float, 2, 4>& in_a,
                                   const Eigen::Matrix<float, 2, 4>& in_b, float threshold,
                                   Estimate& estimate) {
  // Beyond this, one end of the sample would be magnified far more than features can follow.
  constexpr float kMaxDepthRatio = 16;

  const Quadrilateral a(in_a);
  const Quadrilateral b(in_b);
  const float extent = b.corners.topRows<2>().cwiseAbs().maxCoeff();
  Eigen::Vector3f weights;
  bool plausible = fabsf(b.areas[3]) > threshold * extent;
  for (int i = 0; i < 3; ++i) {
    weights[i] = b.areas[i] * reciprocal(a.areas[i]) * reciprocal(b.areas[3]);
    const float depth = weights[i] * a.areas[3];          // Relative to the last point's.
    plausible &= fabsf(b.areas[i]) > threshold * extent;  // No three points in a line.
    plausible &= depth > 1 / kMaxDepthRatio && depth < kMaxDepthRatio;
  }
  if (!plausible) return false;

  const Eigen::Matrix3f centred = b.corners * weights.asDiagonal() * a.adjugate;
  estimate = {similarity(1, in_b.col(3)) * centred * similarity(1, -in_a.col(3)),
              in_b.rowwise().sum() / 4};
  return true;
}

/// Hypothesis number `index`, or a matrix of zeros. Most samples with an outlier are implausible,
/// and drawing again costs far less than scoring one.
CUDASIFT_HD Estimate make_hypothesis(const Pairs& pairs, int index,
                                     const HomographyOptions& options) {
  constexpr int kDraws = 8;
  Estimate estimate = no_estimate();
  if (pairs.count < options.min_inliers) return estimate;
  std::uint32_t counter = hash(options.seed) + index * (4U * kDraws);
  for (int draw = 0; draw < kDraws; ++draw) {
    Eigen::Matrix<float, 2, 4> in_a;
    Eigen::Matrix<float, 2, 4> in_b;
    for (int i = 0; i < 4; ++i) {
      const Pair pair = pairs[below(pairs.count, hash(counter++))];
      in_a.col(i) = Eigen::Vector2f(pair.ax, pair.ay);
      in_b.col(i) = Eigen::Vector2f(pair.bx, pair.by);
    }
    if (solve_four_points(in_a, in_b, options.threshold, estimate)) break;
  }
  return estimate;
}

/// A score in the high word and a hypothesis's number in the low one, so the largest is the best.
/// The type is that of CUDA's atomics.
using Standing = unsigned long long;

CUDASIFT_HD Standing make_standing(float score, int index) {
  const auto bits = bit_cast<std::uint32_t>(score);  // Floats that are not negative order so.
  return static_cast<Standing>(bits) << 32 | static_cast<std::uint32_t>(index);
}

inline float score_of(Standing standing) {
  return bit_cast<float>(static_cast<std::uint32_t>(standing >> 32));
}

CUDASIFT_HD int hypothesis_of(Standing standing) { return static_cast<std::int32_t>(standing); }

}  // namespace cudasift::geometry
