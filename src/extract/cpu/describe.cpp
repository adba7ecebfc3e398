#include "extract/cpu/describe.hpp"

#include <cstring>

#include "extract/cpu/gradients.hpp"
#include "extract/sift/descriptor.hpp"

namespace cudasift::cpu {
namespace {

using sift::kCells;
using sift::kDirectionBins;

// A vote falls in one of the gaps between cell centres, and between two bins.
constexpr int kGaps = kCells + 1;
constexpr int kCorners = 4;

// For each gap and bin, what its votes give to that bin and the next in the four cells at the gap's
// corners. A vote is then one addition of eight floats.
struct Gaps {
  alignas(64) float sums[kGaps * kGaps * kDirectionBins][2][kCorners] = {};
};

void add_votes(const sift::DescriptorWindow& window, const GradientBatch& batch, Gaps& gaps) {
  alignas(64) int slots[GradientBatch::kPadded];
  alignas(64) float row_shares[GradientBatch::kPadded];
  alignas(64) float column_shares[GradientBatch::kPadded];
  alignas(64) float bin_shares[GradientBatch::kPadded];
  alignas(64) float weights[GradientBatch::kPadded];
  for (int i = 0; i < batch.count; ++i) {
    constexpr float kLastPosition = kGaps - 1e-6F;
    const sift::DescriptorVote vote = window.vote(batch.dx[i], batch.dy[i], batch.gradient(i));
    const sift::CellPosition position = window.position(batch.dx[i], batch.dy[i]);
    const float row = clamp(position.row + sift::kReachInCells, 0.F, kLastPosition);
    const float column = clamp(position.column + sift::kReachInCells, 0.F, kLastPosition);
    const float bin = vote.direction + (2 * kDirectionBins - window.turn_in_bins);
    const int whole_row = static_cast<int>(row);
    const int whole_column = static_cast<int>(column);
    const int whole_bin = static_cast<int>(bin);
    slots[i] = (whole_row * kGaps + whole_column) * kDirectionBins +  //
               (whole_bin & (kDirectionBins - 1));
    row_shares[i] = row - static_cast<float>(whole_row);
    column_shares[i] = column - static_cast<float>(whole_column);
    bin_shares[i] = vote.weight * (bin - static_cast<float>(whole_bin));
    weights[i] = vote.weight;
  }

  // Slot 4b + 2r + c takes the share of the next bin, row and column where b, r and c are 1, and
  // the rest where they are 0.
  using V = Floats<2 * kCorners>;
  const V::Vector first_bin = {1, 1, 1, 1, 0, 0, 0, 0};
  const V::Vector first_row = {1, 1, 0, 0, 1, 1, 0, 0};
  const V::Vector first_column = {1, 0, 1, 0, 1, 0, 1, 0};
  const auto add = [&](int i) {
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.ArraySubscript): i is below the count.
    V::at(&gaps.sums[slots[i]][0][0]) +=
        (first_bin * weights[i] + (1 - 2 * first_bin) * bin_shares[i]) *
        (first_row + (1 - 2 * first_row) * row_shares[i]) *
        (first_column + (1 - 2 * first_column) * column_shares[i]);
  };
  // Neighbours share a slot and would wait for each other, so take far-apart pixels in turn.
  constexpr int kParts = 4;
  const int part = batch.count / kParts;
  for (int i = 0; i < part; ++i) {
    for (int turn = 0; turn < kParts; ++turn) add(turn * part + i);
  }
}

void sum_cells(const Gaps& gaps, float (&sums)[kDescriptorBytes]) {
  for (int cell = 0; cell < kCells * kCells; ++cell) {
    for (int corner = 0; corner < kCorners; ++corner) {
      const int gap = (cell / kCells + 1 - corner / 2) * kGaps + cell % kCells + 1 - corner % 2;
      const auto* bins = &gaps.sums[gap * kDirectionBins];
      for (int bin = 0; bin < kDirectionBins; ++bin) {
        sums[cell * kDirectionBins + bin] +=
            bins[bin][0][corner] + bins[(bin + kDirectionBins - 1) % kDirectionBins][1][corner];
      }
    }
  }
}

}  // namespace

Descriptor describe(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
                    const Keypoint& keypoint) {
  std::uint8_t bytes[kDescriptorBytes];
  vectorise(instruction_set, [&](auto vector_width) {
    const sift::DescriptorWindow window(plan, pyramid, keypoint);
    Gaps gaps;
    for_each_batch<decltype(vector_width)::value>(
        window.level, window.x, window.y, window.rows, [&](int y) { return window.columns(y); },
        [&](const GradientBatch& batch) { add_votes(window, batch, gaps); });
    float sums[kDescriptorBytes] = {};
    sum_cells(gaps, sums);
    const auto all_here = [](float value) { return value; };
    sift::quantise(sums, window.cell, plan.options.root_sift, all_here, bytes);
  });
  Descriptor descriptor;
  std::memcpy(descriptor.data(), bytes, sizeof bytes);
  return descriptor;
}

}  // namespace cudasift::cpu
