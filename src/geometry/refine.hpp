#pragma once

// Gauss-Newton for any model, towards the most likely one for errors like those of real keypoints:
// they grow with the keypoint's size, and have long tails (Student's t). Their scale is estimated
// along the way, so the result depends little on the threshold.

#include "geometry/models/model.hpp"

namespace cudasift::geometry {

/// An estimate, and the variance of its inliers' errors at a precision of 1.
template <class Estimate>
struct Refined {
  Estimate estimate;
  float variance;
};

template <class Team, class Kind>
CUDASIFT_HD Refined<typename Kind::Estimate> refine(const Team& team, const Kind& model,
                                                    Refined<typename Kind::Estimate> state,
                                                    const Pairs& pairs, float threshold,
                                                    int steps) {
  // Weights taper to nothing at so many thresholds. Reaching past the threshold draws in the
  // inliers that a hypothesis from a few noisy points misses.
  constexpr float kReach = 2;
  // A pair has half the weight at so many times the variance. The keypoints' own noise calls for 2,
  // but then the parts of an image that a lens has bent a little would count for too little.
  constexpr float kTail = 6;
  const float least_variance = 1e-4F * threshold * threshold;  // For exact points.
  using Step = Kind::Step;
  constexpr int kTerms = Step::kTerms;

  for (int i = 0; i < steps; ++i) {
    const Step step(model, state.estimate);
    const float per_tail = 1 / (kTail * state.variance);
    const Sums<kTerms + 2> sums = team.template sum<kTerms + 2>(pairs.count, [=](int index) {
      const float precision = pairs.precisions[index];
      const float error = model.squared_error(state.estimate, pairs[index]);
      const float taper = agreement(error, kReach * threshold);
      const float scaled = taper > 0 ? error * precision : 0;
      const float trust = fast_divide(taper * taper, 1 + scaled * per_tail);
      return joined(step.terms(pairs[index], trust * precision), Sums<2>{trust, trust * scaled});
    });
    state = {step.take(sums), greater(sums[kTerms + 1] / sums[kTerms], least_variance)};
  }
  return state;
}

/// Takes a raw hypothesis to the best model near it.
template <class Team, class Kind>
CUDASIFT_HD Refined<typename Kind::Estimate> develop(const Team& team, const Kind& model,
                                                     const typename Kind::Estimate& hypothesis,
                                                     const Pairs& pairs, float threshold) {
  constexpr int kSteps = 6;
  return refine(team, model, {hypothesis, threshold * threshold}, pairs, threshold, kSteps);
}

}  // namespace cudasift::geometry
