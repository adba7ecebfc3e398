#pragma once

// Sums a descriptor's votes on tensor cores, with no atomics and in a fixed order:
//
//     sums[cell][bin] = sum over votes of share_of_cell(vote) * share_of_bin(vote) * weight
//
// is a (16 x votes) by (votes x 8) product.

#include "cuda/launch.cuh"
#include "cuda/tensor_core.cuh"
#include "sift/descriptor.hpp"

namespace cudasift::gpu {

/// One lane's vote. Half precision moves no descriptor byte by more than 1.
struct PackedVote {
  __half2 position{};  ///< Row and column.
  __half2 direction_and_weight{};

  PackedVote() = default;
  __device__ explicit PackedVote(const sift::DescriptorVote& vote)
      : position(__floats2half2_rn(vote.row, vote.column)),
        direction_and_weight(__floats2half2_rn(vote.direction, vote.weight)) {}
};

/// All lanes of a warp must call its functions together.
class VoteMatrix {
 public:
  /// In lane 4g + t: of cell g and then of cell g + 8: bins 2t and 2t + 1.
  float sums[4] = {};

  __device__ VoteMatrix(int lane, float turn_in_bins) {
    constexpr float kFirstCentre = -(sift::kCells - 1) / 2.F;
    const int g = lane / 4;
    from_cell_ = {both(-(kFirstCentre + g / sift::kCells)),
                  both(-(kFirstCentre + g % sift::kCells))};
#pragma unroll
    for (int t = 0; t < 4; ++t) {
      const float one = lane % 4 == t;
      pickers_[t] = {__floats2half2_rn(one, 0), __floats2half2_rn(0, one)};
    }
    float direction = g + turn_in_bins;  // Bin g's.
    direction -= sift::kDirectionBins * rintf(direction / sift::kDirectionBins);
    // The product adds nothing. It hides the zero, which the compiler would make anew for each use.
    from_bin_ = multiply_add(pickers_[0], both(0), {both(-direction), both(0)});
  }

  /// Adds one vote from each lane.
  __device__ void add(const PackedVote& vote) {
#pragma unroll
    for (const Fragment& picker : pickers_) {
      // Eight lanes need each vote. A product with a matrix of zeros and ones hands it to them
      // faster than shuffles or shared memory can, and subtracts their own cell and bin on the way.
      const auto [row, column] = multiply_add(picker, vote.position, from_cell_);
      const auto [bin, weight] = multiply_add(picker, vote.direction_and_weight, from_bin_);
      const __half2 column_share = times_tent(both(1), column);
      const Fragment cells{times_tent(column_share, row), times_tent(column_share, row - both(2))};
      // A tent that wraps around: 1 at a distance of 0 or 8, and 0 from 1 to 7.
      const __half2 bin_share = __hsub2_sat(__habs2(__habs2(bin) - both(4)), both(3));
      accumulate(cells, bin_share * weight, sums);
    }
  }

 private:
  __device__ static __half2 both(float value) { return __float2half2_rn(value); }

  // share * max(1 - |distance|, 0), for a share of at most 1.
  __device__ static __half2 times_tent(__half2 share, __half2 distance) {
    return __hfma2_sat(__habs2(distance), -share, share);
  }

  Fragment from_cell_;
  Fragment from_bin_;
  Fragment pickers_[4];  // Number t takes the votes of lanes t, t + 4, ..., t + 28.
};

}  // namespace cudasift::gpu
