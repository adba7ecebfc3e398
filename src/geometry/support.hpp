#pragma once

// Whether a homography's inliers are evidence of a plane. Unrelated images give inliers in three
// ways: by chance, the more so the more matches there are; as many matches to one spot; and along
// one line, which leaves a homography free to take in any two more points.

#include "geometry/pairs.hpp"
#include "geometry/team.hpp"

namespace cudasift::geometry {

CUDASIFT_HD bool is_inlier(const Estimate& estimate, const Pair& pair, float threshold) {
  return Transfer(estimate.b_from_a, pair).squared_error() <= threshold * threshold;
}

/// The mean number of inliers when the matches are paired up wrongly. Unlike a formula for uniform
/// points, this allows for features that crowd together and for a model that shrinks A.
template <class Team>
CUDASIFT_HD float chance_inliers(Team& team, const Pairs& pairs, const Estimate& estimate,
                                 float threshold) {
  constexpr int kShuffles = 8;
  const Sums<1> inliers = team.template sum<1>(pairs.count, [&](int i) {
    Sums<1> found{};
    for (int shuffle = 1; shuffle <= kShuffles; ++shuffle) {
      const int j = i + 1 + (pairs.count - 1) * shuffle / (kShuffles + 1);
      const Pair from = pairs[i];
      const Pair to = pairs[j < pairs.count ? j : j - pairs.count];
      found[0] += is_inlier(estimate, {from.ax, from.ay, to.bx, to.by}, threshold) ? 1.0F : 0.0F;
    }
    return found;
  });
  return inliers[0] / kShuffles;
}

/// A line of B, or with `projection` the identity, a point.
struct Flat {
  Eigen::Vector2f origin;
  Eigen::Matrix2f projection;  ///< Onto the directions that lead away from it.

  CUDASIFT_HD float squared_distance(float x, float y) const {
    const float u = x - origin.x();
    const float v = y - origin.y();
    return projection(0, 0) * u * u + 2 * projection(0, 1) * u * v + projection(1, 1) * v * v;
  }
};

/// The line that most inliers lie on, if there is one: their principal axis, found again and again
/// with weights that fall with the distance from the last.
template <class Team>
CUDASIFT_HD Flat dominant_line(Team& team, const Pairs& pairs, const Estimate& estimate,
                               float threshold) {
  constexpr int kRounds = 4;
  Flat flat{estimate.centre, Eigen::Matrix2f::Identity()};
  for (int round = 0; round < kRounds; ++round) {
    const Sums<6> sums = team.template sum<6>(pairs.count, [=](int i) {
      const Pair pair = pairs[i];
      const bool inlier = is_inlier(estimate, pair, threshold);
      const float u = inlier ? pair.bx - flat.origin.x() : 0;
      const float v = inlier ? pair.by - flat.origin.y() : 0;
      const float spread = flat.squared_distance(pair.bx, pair.by) + threshold * threshold;
      const float w = inlier ? reciprocal(spread) : 0;
      return Sums<6>{w, w * u, w * v, w * u * u, w * u * v, w * v * v};
    });
    const Eigen::Vector2f mean = Eigen::Vector2f(sums[1], sums[2]) / sums[0];
    const Eigen::Matrix2f covariance =
        matrix_of<2, 2>({sums[3], sums[4], sums[4], sums[5]}) / sums[0] - mean * mean.transpose();
    const float angle = atan2f(2 * covariance(0, 1), covariance(0, 0) - covariance(1, 1)) / 2;
    const Eigen::Vector2f normal(-sinf(angle), cosf(angle));
    flat = {flat.origin + mean, normal * normal.transpose()};
  }
  return flat;
}

/// The spots of B, each as wide as an inlier's reach, that hold an inlier for which `counts` holds.
template <class Team, class Predicate>
CUDASIFT_HD int distinct_inliers(Team& team, const Pairs& pairs, const Estimate& estimate,
                                 float threshold, Predicate counts) {
  return team.count_distinct(pairs.count, [&](int i) {
    const Pair pair = pairs[i];
    if (!is_inlier(estimate, pair, threshold) || !counts(pair)) return kNoCell;
    const auto spot = [&](float position) {
      return static_cast<std::uint32_t>(lrintf(position / (2 * threshold)));
    };
    return below(kCells, hash(hash(spot(pair.bx)) + spot(pair.by)));
  });
}

template <class Team>
CUDASIFT_HD bool is_supported(Team& team, const Pairs& pairs, const Estimate& estimate,
                              float threshold, int min_inliers) {
  // The luckiest of millions of models stays below the default minimum plus this many means.
  constexpr float kLuck = 4;
  const int lucky = static_cast<int>(kLuck * chance_inliers(team, pairs, estimate, threshold));
  const int spots =
      distinct_inliers(team, pairs, estimate, threshold, [](const Pair&) { return true; });
  if (spots < min_inliers + lucky) return false;

  const Flat line = dominant_line(team, pairs, estimate, threshold);
  const int spots_off_line =
      distinct_inliers(team, pairs, estimate, threshold, [&](const Pair& pair) {
        return line.squared_distance(pair.bx, pair.by) > threshold * threshold;
      });
  return spots_off_line >= ceil_div(min_inliers, 3) + lucky;
}

}  // namespace cudasift::geometry
