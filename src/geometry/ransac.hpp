#pragma once

// The stages of a fit, which each back end spreads over its threads:
//
//   1. gather   the matches become pairs of points
//   2. score    the hypotheses compete in kHeats heats
//   3. develop  each heat's winner is refined and checked
//   4. finish   the best of those is refined on all pairs, and its inliers are flagged

#include "base/arena.hpp"
#include "geometry/hypothesis.hpp"
#include "geometry/refine.hpp"
#include "geometry/support.hpp"

namespace cudasift::geometry {

/// The best raw hypothesis often refines to a worse model than another does.
inline constexpr int kHeats = 16;
/// Hypotheses are dealt to the heats in batches of this many.
inline constexpr int kBatch = 32;

struct Candidate {
  Estimate estimate;
  float score;  ///< 0 for no model, and otherwise at least 1.
};

struct Scratch {
  int* count;
  Status* status;
  Pair* pairs;
  Pair* subset;
  Standing* winners;  ///< One a heat.
  Candidate* candidates;

  Scratch(Arena& arena, int matches)
      : count(arena.take<int>(1)),
        status(arena.take<Status>(1)),
        pairs(arena.take<Pair>(matches)),
        subset(arena.take<Pair>(subset_size(matches))),
        winners(arena.take<Standing>(kHeats)),
        candidates(arena.take<Candidate>(kHeats)) {}

  CUDASIFT_HD Pairs all_pairs() const { return {pairs, *count}; }
  CUDASIFT_HD Pairs subset_pairs() const { return {subset, subset_size(*count)}; }
};

/// Called for each index below the larger of kHeats and the number of matches.
CUDASIFT_HD void gather(const Correspondences& input, int index, const Scratch& scratch) {
  const int count = input.matches.size();
  if (index == 0) *scratch.count = count;
  if (index == kHeats - 1) *scratch.status = status_after(input.a, input.b, input.matches);
  if (index < kHeats) scratch.winners[index] = 0;
  if (index < count) scratch.pairs[index] = read_pair(input, index);
  if (index < subset_size(count)) {
    scratch.subset[index] = read_pair(input, subset_member(index, count));
  }
}

template <class Team>
CUDASIFT_HD float score(Team& team, const Pairs& pairs, const Estimate& estimate, float threshold) {
  return team.template sum<1>(pairs.count, [&](int i) {
    return Sums<1>{agreement(Transfer(estimate.b_from_a, pairs[i]), threshold)};
  })[0];
}

/// The inliers that a model needs within the subset. A subset that leaves pairs out cannot be held
/// to a high minimum, so `finish` checks that on all pairs.
CUDASIFT_HD int min_subset_inliers(int count, const HomographyOptions& options) {
  constexpr int kMost = 50;
  return count > kMaxSubset && options.min_inliers > kMost ? kMost : options.min_inliers;
}

template <class Team>
CUDASIFT_HD Candidate develop(Team& team, const Scratch& scratch, int heat,
                              const HomographyOptions& options) {
  constexpr float kWidening = 2;
  constexpr int kSteps = 8;
  const Pairs pairs = scratch.subset_pairs();
  const Estimate estimate =
      refine(team, pairs, make_hypothesis(pairs, hypothesis_of(scratch.winners[heat]), options),
             options.threshold, kWidening, kSteps);
  const int minimum = min_subset_inliers(*scratch.count, options);
  if (!is_supported(team, pairs, estimate, options.threshold, minimum)) return {no_estimate(), 0};
  // Ranked at half the threshold, a close fit to one plane beats a loose one that straddles two.
  return {estimate, 1 + score(team, pairs, estimate, options.threshold / 2)};
}

/// Writes the flags, which are worked out from the very numbers that the caller gets.
template <class Team>
CUDASIFT_HD HomographyModel finish(Team& team, const Scratch& scratch,
                                   const HomographyOptions& options, std::uint8_t* inliers) {
  constexpr int kSteps = 3;
  const float threshold = options.threshold;
  const Candidate* best = scratch.candidates;
  for (int heat = 1; heat < kHeats; ++heat) {
    if (scratch.candidates[heat].score > best->score) best = &scratch.candidates[heat];
  }
  const Pairs pairs = scratch.all_pairs();
  const int steps = best->score > 0 && pairs.count > kMaxSubset ? kSteps : 0;
  Estimate estimate = refine(team, pairs, best->estimate, threshold, 1, steps);
  if (best->score > 0 && min_subset_inliers(pairs.count, options) < options.min_inliers &&
      !is_supported(team, pairs, estimate, threshold, options.min_inliers)) {
    estimate = no_estimate();
  }
  const double last = estimate.b_from_a(2, 2);
  const Eigen::Matrix3d matrix = estimate.b_from_a.cast<double>() / (last != 0 ? last : 1);

  const Sums<2> sums = team.template sum<2>(pairs.count, [&](int i) {
    const double squared_error = Transfer(matrix, pairs[i]).squared_error();
    const bool inlier = squared_error <= static_cast<double>(threshold) * threshold;
    inliers[i] = inlier ? 1 : 0;
    return inlier ? Sums<2>{1, static_cast<float>(squared_error)} : Sums<2>{};
  });

  HomographyModel model;
  model.match_count = pairs.count;
  model.status = *scratch.status;
  if (sums[0] == 0) return model;
  for (int i = 0; i < 9; ++i) model.b_from_a[i] = matrix(i / 3, i % 3);
  model.inlier_count = static_cast<int>(sums[0]);  // Exact up to kMaxRows.
  model.residual = sqrtf(sums[1] / sums[0]);
  return model;
}

}  // namespace cudasift::geometry
