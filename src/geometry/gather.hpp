#pragma once

// The first stage of a fit: the caller's matches become shuffled pairs of points, and a Scene.

#include <cmath>

#include "geometry/fitter.hpp"
#include "geometry/pairs.hpp"
#include "geometry/scratch.hpp"
#include "geometry/team.hpp"

namespace cudasift::geometry {

/// Beyond this a float cannot tell one pixel from the next. NaN too is no coordinate.
CUDASIFT_HD bool is_coordinate(float value) { return fabsf(value) < 1 << 24; }

/// Reads the two ends of matches.
class MatchReader {
 public:
  struct Ends {
    Pair pair;  ///< NaN where the match names no point.
    float precision;
  };

  CUDASIFT_HD explicit MatchReader(const Correspondences& input)
      : input_(input), rows_a_(input.a.points.size()), rows_b_(input.b.points.size()) {}

  CUDASIFT_HD Ends operator()(int index) const {
    // A keypoint's error has a part that is the same for all, and one that grows with its size.
    // They are equal at this size.
    constexpr float kEvenSize = 6;
    const Match match =
        input_.matches.data != nullptr ? *input_.matches.row<Match>(index) : Match{index, index};
    const Ends unusable{{NAN, NAN, NAN, NAN}, 1};
    if (match.query < 0 || match.query >= rows_a_) return unusable;
    if (match.train < 0 || match.train >= rows_b_) return unusable;
    const auto* a = input_.a.points.row<float>(match.query);
    const auto* b = input_.b.points.row<float>(match.train);
    const Pair pair{a[0], a[1], b[0], b[1]};
    const float size_a = input_.a.has_sizes ? a[2] : 0;
    const float size_b = input_.b.has_sizes ? b[2] : 0;
    const float variance = 1 + (size_a * size_a + size_b * size_b) / (2 * kEvenSize * kEvenSize);
    if (!is_coordinate(fabsf(pair.ax) + fabsf(pair.ay) + fabsf(pair.bx) + fabsf(pair.by))) {
      return unusable;
    }
    return {pair, is_coordinate(variance) ? reciprocal(variance) : 1};
  }

 private:
  Correspondences input_;
  int rows_a_;
  int rows_b_;
};

/// Steps of this length reach each of `count` places once. It is near the golden section, so any
/// number of first steps are spread evenly.
CUDASIFT_HD int shuffling_stride(int count) {
  for (int stride = static_cast<int>(0.618F * count);; ++stride) {
    int divisor = count;
    for (int rest = stride; rest != 0;) {
      const int next = divisor % rest;
      divisor = rest;
      rest = next;
    }
    if (divisor <= 1 || count == 0) return stride;
  }
}

/// A camera that sees the points' mean straight ahead, and their spread at a slope of 1.
CUDASIFT_HD Camera frame_around(float count, float x, float y, float squares) {
  const float centre = (x * x + y * y) / (count * count);
  // The second bound is for points so far from the origin that rounding hides their spread.
  const float spread = sqrtf(greater((squares / count - centre) / 2, 1 + 1e-5F * centre));
  return {spread, spread, x / count, y / count};
}

CUDASIFT_HD bool is_still(const Pair& pair, float reach) {
  const float dx = pair.bx - pair.ax;
  const float dy = pair.by - pair.ay;
  return dx * dx + dy * dy <= reach * reach;
}

/// A date stamp or a logo gives matches that stand still, near the border, and that are a small
/// part of the image's features. A camera that stands still gives them in the middle too.
template <class Team>
CUDASIFT_HD bool is_overlay(const Team& team, const Rows& points, const Pairs& pairs, float reach,
                            float still) {
  constexpr int kFewest = 8;
  constexpr float kBorder = 1.0F / 6;  // Of the width and height that the features span.
  constexpr float kMostInTheMiddle = 0.1F;
  const int features = points.size();
  if (still < kFewest || 2 * still > features) return false;
  const Sums<4> least = team.template least<4>(features, [=](int i) {
    const auto* point = points.row<float>(i);
    const auto bound = [](float value) { return is_coordinate(value) ? value : INFINITY; };
    return Sums<4>{bound(point[0]), bound(-point[0]), bound(point[1]), bound(-point[1])};
  });
  const Sums<1> in_the_middle = team.template sum<1>(pairs.count, [=](int i) {
    const auto is_central = [](float value, float low, float high) {
      return lesser(value - low, high - value) > kBorder * (high - low);
    };
    const Pair pair = pairs[i];
    return Sums<1>{is_still(pair, reach) && is_central(pair.ax, least[0], -least[1]) &&
                           is_central(pair.ay, least[2], -least[3])
                       ? 1.0F
                       : 0.0F};
  });
  return in_the_middle[0] <= kMostInTheMiddle * still;
}

template <class Team>
CUDASIFT_HD Scene gather(const Team& team, const Correspondences& input, const FitOptions& options,
                         const PairScratch& scratch) {
  const Pairs pairs{scratch.pairs, input.matches.size()};
  const MatchReader read(input);
  const std::uint64_t stride = shuffling_stride(pairs.count);
  team.for_each(pairs.count, [&](int i) {
    const MatchReader::Ends ends = read(static_cast<int>(i * stride % pairs.count));
    scratch.pairs[i] = ends.pair;
    scratch.precisions[i] = ends.precision;
  });

  // What lies behind an overlay pulls its keypoints about, whatever the threshold.
  const float reach = greater(options.threshold, 2.0F);
  const Sums<8> sums = team.template sum<8>(pairs.count, [=](int i) {
    const Pair p = pairs[i];
    const auto kept = [&](float value) { return is_coordinate(p.ax) ? value : 0; };
    return Sums<8>{kept(1),
                   kept(p.ax),
                   kept(p.ay),
                   kept(p.ax * p.ax + p.ay * p.ay),
                   kept(p.bx),
                   kept(p.by),
                   kept(p.bx * p.bx + p.by * p.by),
                   is_still(p, reach) ? 1.0F : 0.0F};
  });
  const bool has_overlay = is_overlay(team, input.a.points, pairs, reach, sums[7]);
  team.for_each(has_overlay ? pairs.count : 0, [&](int i) {
    if (is_still(pairs[i], reach)) scratch.pairs[i] = {NAN, NAN, NAN, NAN};
  });
  return {pairs.count,
          has_overlay ? static_cast<int>(sums[7]) : 0,
          status_after(input.a.points, input.b.points, input.matches),
          {input.a.camera, input.b.camera},
          {frame_around(sums[0], sums[1], sums[2], sums[3]),
           frame_around(sums[0], sums[4], sums[5], sums[6])}};
}

}  // namespace cudasift::geometry
