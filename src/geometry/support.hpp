#pragma once

// Whether an estimate's inliers are evidence for it. Unrelated images give inliers in three ways:
// by chance, the more so the more matches there are; as many matches to one spot; and along one
// line, which leaves a model free to take in a few more points.

#include "geometry/models/model.hpp"

namespace cudasift::geometry {

template <class Kind>
struct InlierTest {
  Kind model;
  Kind::Estimate estimate;
  float threshold;

  CUDASIFT_HD bool operator()(const Pair& pair) const {
    return model.squared_error(estimate, pair) <= threshold * threshold;
  }
};

/// The mean number of inliers when the matches are paired up wrongly. Unlike a formula for uniform
/// points, this allows for features that crowd together and for a model that shrinks A.
template <class Team, class Test>
CUDASIFT_HD float chance_inliers(const Team& team, const Pairs& pairs, const Test& is_inlier) {
  constexpr int kShuffles = 8;
  const Sums<1> inliers = team.template sum<1>(pairs.count, [=](int i) {
    Sums<1> found{};
    for (int shuffle = 0; shuffle < kShuffles; ++shuffle) {
      // At even offsets in the shuffled order, the partners would be neighbours in the caller's.
      const int j = i + 1 + below(pairs.count - 1, hash(i * kShuffles + shuffle));
      const Pair from = pairs[i];
      const Pair to = pairs[j < pairs.count ? j : j - pairs.count];
      found[0] += is_inlier({from.ax, from.ay, to.bx, to.by}) ? 1.0F : 0.0F;
    }
    return found;
  });
  return inliers[0] / kShuffles;
}

/// A line of B.
struct Line {
  Vector2f origin;
  Vector2f normal;

  CUDASIFT_HD float squared_distance(const Pair& pair) const {
    const float distance =
        normal.x() * (pair.bx - origin.x()) + normal.y() * (pair.by - origin.y());
    return distance * distance;
  }
};

/// The line that most inliers lie on, if there is one: their principal axis, found again and again
/// with weights that fall with the distance from the last.
template <class Team, class Test>
CUDASIFT_HD Line dominant_line(const Team& team, const Pairs& pairs, const Test& is_inlier,
                               const Camera& frame) {
  constexpr int kRounds = 5;
  const float blur = is_inlier.threshold * is_inlier.threshold;
  Line line{{frame.cx, frame.cy}, Vector2f::Zero()};
  for (int round = 0; round < kRounds; ++round) {
    const Sums<6> sums = team.template sum<6>(pairs.count, [=](int i) {
      const Pair pair = pairs[i];
      const bool inlier = is_inlier(pair);
      const float u = inlier ? pair.bx - line.origin.x() : 0;
      const float v = inlier ? pair.by - line.origin.y() : 0;
      const float w = inlier ? reciprocal(line.squared_distance(pair) + blur) : 0;
      return Sums<6>{w, w * u, w * v, w * u * u, w * u * v, w * v * v};
    });
    const Vector2f mean = Vector2f(sums[1], sums[2]) / sums[0];
    const Eigen::Matrix2f covariance =
        matrix_of<2, 2>({sums[3], sums[4], sums[4], sums[5]}) / sums[0] - mean * mean.transpose();
    const float angle = atan2f(2 * covariance(0, 1), covariance(0, 0) - covariance(1, 1)) / 2;
    line = {line.origin + mean, {-sinf(angle), cosf(angle)}};
  }
  return line;
}

/// The spots of B, each as wide as an inlier's reach, that hold an inlier for which `counts` holds.
template <class Team, class Test, class Predicate>
CUDASIFT_HD int distinct_inliers(const Team& team, const Pairs& pairs, const Test& is_inlier,
                                 const Predicate& counts) {
  return team.count_distinct(pairs.count, [&](int i) {
    const Pair pair = pairs[i];
    if (!is_inlier(pair) || !counts(pair)) return kNoCell;
    const auto spot = [&](float position) {
      return static_cast<std::uint32_t>(lrintf(position / (2 * is_inlier.threshold)));
    };
    return below(kCells, hash(hash(spot(pair.bx)) + spot(pair.by)));
  });
}

template <class Team, class Kind>
CUDASIFT_HD bool is_supported(const Team& team, const Scene& scene, const Pairs& pairs,
                              const InlierTest<Kind>& is_inlier, int min_inliers) {
  // The luckiest of millions of models stays below the default minimum plus this many means.
  constexpr float kLuck = 4;
  const int lucky =
      Kind::free_inliers() + static_cast<int>(kLuck * chance_inliers(team, pairs, is_inlier));
  const int spots = distinct_inliers(team, pairs, is_inlier, [](const Pair&) { return true; });
  if (spots < min_inliers + lucky) return false;

  const Line line = dominant_line(team, pairs, is_inlier, scene.frames[1]);
  const int spots_off_line = distinct_inliers(team, pairs, is_inlier, [&](const Pair& pair) {
    return line.squared_distance(pair) > is_inlier.threshold * is_inlier.threshold;
  });
  return spots_off_line >= ceil_div(min_inliers, 3) + lucky;
}

}  // namespace cudasift::geometry
