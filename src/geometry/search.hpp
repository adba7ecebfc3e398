#pragma once

// RANSAC's loop. Each member of a team solves a sample of its own, and scores it on the first few
// pairs; the team then scores only the best of those on all.

#include "geometry/models/model.hpp"

namespace cudasift::geometry {

/// One heat's part of the samples.
struct Heat {
  int number;
  FitOptions options;

  CUDASIFT_HD int samples() const { return (options.hypotheses - number + kHeats - 1) / kHeats; }
  CUDASIFT_HD Sampler sampler(const Pairs& pool, int sample) const {
    return {pool, options.seed, sample * kHeats + number};
  }
};

/// The best solution of one sample.
template <class Member, class Kind>
CUDASIFT_HD Scored<typename Kind::Estimate> try_sample(const Member& member, const Kind& model,
                                                       Sampler sampler, const Pairs& pairs,
                                                       float threshold) {
  // Any share of inliers that RANSAC can find shows in so many pairs: enough to tell a sample's
  // true solution from its others, and a clean sample from the rest of the team's.
  constexpr int kGlance = 48;
  constexpr int kLook = 256;
  using Estimate = Kind::Estimate;
  // Kept until all are known, so that the lanes of a warp score theirs at the same time.
  Estimate solutions[Kind::kMostSolutions];
  int count = 0;
  model.solve(sampler, [&](const Estimate& estimate) {
    if (count < Kind::kMostSolutions) solutions[count++] = estimate;
  });
  if (count == 0) return {};

  int best = 0;
  if constexpr (Kind::kMostSolutions > 1) {
    float best_score = 0;
    for (int i = 0; i < count && count > 1; ++i) {
      const float score = tally(member, model, solutions[i], pairs.first(kGlance), threshold).score;
      if (score > best_score) best = i;
      best_score = greater(best_score, score);
    }
  }
  return {solutions[best],
          tally(member, model, solutions[best], pairs.first(kLook), threshold).score};
}

/// Stops once the heat has had its share of clean samples, at the share of inliers that it has
/// found or that would be the fewest of any use. Each heat decides alone, so no timing plays a
/// part.
template <class Team, class Kind>
CUDASIFT_HD Scored<typename Kind::Estimate> search(const Team& team, const Kind& model,
                                                   const Pairs& pairs, const Heat& heat,
                                                   int fewest_inliers) {
  constexpr float kCleanSamples = 2;
  using Result = Scored<typename Kind::Estimate>;
  const float threshold = heat.options.threshold;
  Result best{};
  float inliers = fewest_inliers;
  if (pairs.count < Kind::kDrawn) return best;
  for (int first = 0; first < heat.samples(); first += Team::kTrials) {
    const Result winner = team.best([&](const auto& member, int i) {
      if (first + i >= heat.samples()) return Result{};
      return try_sample(member, model, heat.sampler(pairs, first + i), pairs, threshold);
    });
    if (winner.score > 0) {
      const Tally found = tally(team, model, winner.estimate, pairs, threshold);
      if (found.score > best.score) best = {winner.estimate, found.score};
      inliers = greater(inliers, found.inliers);
    }
    float clean = first + Team::kTrials;
    for (int i = 0; i < model.sample_size(); ++i) clean *= inliers / pairs.count;
    if (clean >= kCleanSamples) break;
  }
  return best;
}

}  // namespace cudasift::geometry
