#include "extract/cpu/orient.hpp"

#include <algorithm>

#include "extract/cpu/gradients.hpp"
#include "extract/cpu/grids.hpp"

namespace cudasift::cpu {
namespace {

using sift::kOrientationBins;
using sift::kVoteSlots;

// Neighbours vote for the same bin, and one histogram would make each addition wait for the last.
constexpr int kCopies = 4;

void add_votes(const sift::OrientationWindow& window, const GradientBatch& batch,
               float (&copies)[kCopies][kVoteSlots]) {
  alignas(64) int slots[GradientBatch::kPadded];
  alignas(64) float weights[GradientBatch::kPadded];
  for (int i = 0; i < batch.count; ++i) {
    slots[i] = sift::vote_slot(batch.gradient(i));
    weights[i] = batch.gradient(i).magnitude() *
                 window.fade(batch.dx[i] * batch.dx[i] + batch.dy[i] * batch.dy[i]);
  }
  for (int i = 0; i < batch.count; i += kCopies) {
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): a batch is whole vectors.
    for (int copy = 0; copy < kCopies; ++copy) copies[copy][slots[i + copy]] += weights[i + copy];
  }
}

void vote_within_square(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
                        const sift::Extremum& extremum, float (&votes)[kVoteSlots]) {
  const sift::OrientationWindow window(plan, pyramid, extremum);
  float copies[kCopies][kVoteSlots] = {};
  vectorise(instruction_set, [&](auto vector_width) {
    for_each_batch<decltype(vector_width)::value>(
        window.level, extremum.x, extremum.y, window.rows, [&](int) { return window.columns; },
        [&](const GradientBatch& batch) { add_votes(window, batch, copies); });
  });
  for (const auto& copy : copies) {
    for (int slot = 0; slot < kVoteSlots; ++slot) votes[slot] += copy[slot];
  }
}

}  // namespace

void orient(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
            const sift::Extremum& extremum, std::vector<Keypoint>& keypoints) {
  float votes[kVoteSlots] = {};
  if (plan.options.affine_shapes) {
    vote_within_shape(instruction_set, plan, pyramid, extremum.keypoint, votes);
  } else {
    vote_within_square(instruction_set, plan, pyramid, extremum, votes);
  }
  float smoothed[kOrientationBins];
  for (int bin = 0; bin < kOrientationBins; ++bin) smoothed[bin] = sift::smoothed_bin(votes, bin);
  const float highest = *std::max_element(smoothed, smoothed + kOrientationBins);
  Keypoint keypoint = extremum.keypoint;
  for (int bin = 0; bin < kOrientationBins; ++bin) {
    if (sift::find_peak(smoothed, bin, highest, keypoint.angle)) keypoints.push_back(keypoint);
  }
}

}  // namespace cudasift::cpu
