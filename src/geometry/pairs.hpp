#pragma once

// Matches as pairs of points, and how far a homography is from explaining one.

#include <Eigen/Core>

#include <cmath>
#include <cstdint>

#include "geometry/fitter.hpp"

namespace cudasift::geometry {

/// The two ends of a match. NaN where it names no point, which fails every test for an inlier.
struct alignas(16) Pair {
  float ax, ay, bx, by;
};

struct Pairs {
  const Pair* data;
  int count;

  CUDASIFT_HD Pair operator[](int index) const { return data[index]; }
};

CUDASIFT_HD Pair read_pair(const Correspondences& input, int index) {
  const Match match = *input.matches.row<Match>(index);
  const auto holds = [](const Rows& points, int row) { return row >= 0 && row < points.capacity; };
  if (!holds(input.a, match.query) || !holds(input.b, match.train)) return {NAN, NAN, NAN, NAN};
  const auto* from = input.a.row<float>(match.query);
  const auto* to = input.b.row<float>(match.train);
  return {from[0], from[1], to[0], to[1]};
}

/// A random word for each value: Wellons's "lowbias32" mixer.
CUDASIFT_HD std::uint32_t hash(std::uint32_t value) {
  value = (value ^ value >> 16) * 0x7FEB352DU;
  value = (value ^ value >> 15) * 0x846CA68BU;
  return value ^ value >> 16;
}

/// Scales a random word to an integer below `bound`.
CUDASIFT_HD int below(int bound, std::uint32_t random) {
  return static_cast<int>(static_cast<std::uint64_t>(bound) * random >> 32);
}

/// Models are ranked on a subset of at most this many pairs. Any share of inliers that RANSAC can
/// find leaves a hundred or more in it.
inline constexpr int kMaxSubset = 4096;

CUDASIFT_HD int subset_size(int count) { return count < kMaxSubset ? count : kMaxSubset; }

/// The pair that is member `index` of the subset: a random one from each of equal runs of pairs.
CUDASIFT_HD int subset_member(int index, int count) {
  const auto run_start = [&](std::int64_t run) {
    return static_cast<int>(run * count / kMaxSubset);
  };
  if (count <= kMaxSubset) return index;
  return run_start(index) + below(run_start(index + 1) - run_start(index), hash(index));
}

template <class Scalar>
CUDASIFT_HD Scalar reciprocal(Scalar value) {
  return 1 / value;
}

#ifdef __CUDA_ARCH__
template <>
CUDASIFT_HD float reciprocal(float value) {
  return __fdividef(1, value);
}
#endif

/// Where a homography takes a pair's point in A, and what is missing from there to its point in B.
/// In scalars, so that loops over pairs vectorise. A matrix of zeros gives NaN.
template <class Scalar>
struct Transfer {
  Scalar x, y, dx, dy;

  CUDASIFT_HD Transfer(const Eigen::Matrix<Scalar, 3, 3>& h, const Pair& pair) {
    const Scalar scale = reciprocal(h(2, 2) + h(2, 0) * pair.ax + h(2, 1) * pair.ay);
    x = (h(0, 2) + h(0, 0) * pair.ax + h(0, 1) * pair.ay) * scale;
    y = (h(1, 2) + h(1, 0) * pair.ax + h(1, 1) * pair.ay) * scale;
    dx = pair.bx - x;
    dy = pair.by - y;
  }

  CUDASIFT_HD Scalar squared_error() const { return dx * dx + dy * dy; }
};

/// MSAC's score for a pair: 1 if it fits exactly, falling to 0 at an error of `radius`.
CUDASIFT_HD float agreement(const Transfer<float>& transfer, float radius) {
  const float score = 1 - transfer.squared_error() * (1 / (radius * radius));
  return score > 0 ? score : 0;  // NaN too gives 0.
}

/// A homography, and a point of B amid its inliers, about which their sums keep their precision.
struct Estimate {
  Eigen::Matrix3f b_from_a;
  Eigen::Vector2f centre;
};

CUDASIFT_HD Estimate no_estimate() { return {Eigen::Matrix3f::Zero(), Eigen::Vector2f::Zero()}; }

/// From its entries, row by row. Eigen's own constructor from lists runs only on the host.
template <int Height, int Width>
CUDASIFT_HD Eigen::Matrix<float, Height, Width> matrix_of(const float (&entries)[Height * Width]) {
  return Eigen::Map<const Eigen::Matrix<float, Height, Width, Eigen::RowMajor>>(entries);
}

/// Scales about the origin, and then shifts.
CUDASIFT_HD Eigen::Matrix3f similarity(float scale, const Eigen::Vector2f& shift) {
  return matrix_of<3, 3>({scale, 0, shift.x(), 0, scale, shift.y(), 0, 0, 1});
}

}  // namespace cudasift::geometry
