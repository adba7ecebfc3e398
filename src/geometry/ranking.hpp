#pragma once

// Which of several refined models is the best.
//
// The noise may be far below the threshold. A loose fit that straddles two surfaces, or takes in a
// row of look-alike windows, then has more inliers than the true model, but fewer close ones. Yet
// the number of close ones is itself noisy, enough to hide the few pairs that lie off a large
// plane. So the closest model wins, unless one that is as close but for noise explains clearly more
// pairs.

#include "geometry/models/model.hpp"

namespace cudasift::geometry {

/// Both are 0 for no model.
struct Standing {
  float score = 0;      ///< MSAC's.
  float closeness = 0;  ///< The sum of that and the scores at two smaller radii.
};

template <class Team, class Kind>
CUDASIFT_HD Standing standing_of(const Team& team, const Kind& model,
                                 const typename Kind::Estimate& estimate, const Pairs& pairs,
                                 float threshold) {
  constexpr float kStep = 0.3F;
  const Sums<2> sums = team.template sum<2>(pairs.count, [=](int i) {
    const float error = model.squared_error(estimate, pairs[i]);
    return Sums<2>{agreement(error, threshold), agreement(error, kStep * threshold) +
                                                    agreement(error, kStep * kStep * threshold)};
  });
  return {sums[0], sums[0] + sums[1]};
}

/// The index below `count` with the best `standing(index)`, or -1 if none has a model.
template <class StandingOf>
CUDASIFT_HD int best_standing(Model kind, int count, const StandingOf& standing) {
  constexpr float kNoise = 0.6F;  // It moves a closeness of N by about this times the root of N.
  // A plane leaves a fundamental matrix's epipole free. Each rival then meets the noise along
  // another direction, and the luckiest of them leads by more.
  const float doubt = kind == Model::fundamental ? 2.5F * kNoise : kNoise;
  constexpr float kClearLead = 3;  // A model can bend to take in a few outliers.
  int closest = 0;
  for (int i = 1; i < count; ++i) {
    if (standing(i).closeness > standing(closest).closeness) closest = i;
  }
  const Standing to_beat = standing(closest);
  if (to_beat.score == 0) return -1;
  const float close_enough = to_beat.closeness - doubt * sqrtf(to_beat.closeness);
  int best = closest;
  float best_score = to_beat.score + kClearLead;
  for (int i = 0; i < count; ++i) {
    const Standing own = standing(i);
    if (own.closeness < close_enough || own.score <= best_score) continue;
    best = i;
    best_score = own.score;
  }
  return best;
}

}  // namespace cudasift::geometry
