#pragma once

// RANSAC is written once, for any model. A model's type is a template's `Kind`. It is made from a
// Scene, and has:
//
//   Estimate                      one value of its parameters
//   sample_size()                 the fewest pairs that decide one
//   free_inliers()                how many inliers are no evidence, as it can fit any that many
//   solve(sampler, offer)         draws a sample, and calls `offer` with each estimate that fits it
//   kDrawn, kMostSolutions        the pairs that it draws, and the most offers that are kept
//   squared_error(estimate, pair) in pixels; NaN or infinite for a pair that it rules out
//   Step(model, estimate)         one step of Gauss-Newton: `terms(pair, weight)` are a pair's
//                                 kTerms of the normal equations, and `take(sums)` is the result
//   report(estimate, result)      fills in the caller's matrices
//   ExactError                    the error by the reported matrix, in doubles

#include <cudasift/two_view.hpp>

#include "geometry/algebra.hpp"
#include "geometry/pairs.hpp"
#include "geometry/scratch.hpp"

namespace cudasift::geometry {

/// MSAC's score for a pair: 1 if it fits exactly, falling to 0 at an error of `radius`.
CUDASIFT_HD float agreement(float squared_error, float radius) {
  return greater(1 - squared_error * (1 / (radius * radius)), 0.0F);  // NaN too gives 0.
}

/// How well an estimate fits some pairs.
struct Tally {
  float score;
  float inliers;
};

template <class Team, class Kind>
CUDASIFT_HD Tally tally(const Team& team, const Kind& model,
                        const typename Kind::Estimate& estimate, const Pairs& pairs, float radius) {
  const Sums<2> sums = team.template sum<2>(pairs.count, [=](int i) {
    const float score = agreement(model.squared_error(estimate, pairs[i]), radius);
    return Sums<2>{score, score > 0 ? 1.0F : 0.0F};
  });
  return {sums[0], sums[1]};
}

/// A view of the caller's matrix.
CUDASIFT_HD Eigen::Map<Eigen::Matrix<double, 3, 3, Eigen::RowMajor>> entries(Matrix3& matrix) {
  return Eigen::Map<Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(matrix.data());
}

}  // namespace cudasift::geometry
