#pragma once

// Sums a descriptor's votes on tensor cores, with no atomics and in a fixed order:
//
//     sums[cell][bin] = sum over votes of share_of_cell(vote) * share_of_bin(vote) * weight
//
// is a (16 x votes) by (votes x 8) product. Each product takes four runs of pixels: lane 4g + t
// works out what run t gives to cells g and g + 8, and to bin g. Half precision moves no byte of
// the descriptor by more than 1.

#include "extract/cuda/gradients.cuh"
#include "extract/cuda/tensor_core.cuh"
#include "extract/sift/descriptor.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {

inline constexpr int kPairsPerRun = kRun / 2;
inline constexpr float kRunMiddle = (kRun - 1) / 2.F;

/// The votes of one run, two in each __half2.
struct alignas(16) RunVotes {
  __half2 directions[kPairsPerRun];
  __half2 weights[kPairsPerRun];
};

/// Where a warp's lanes hand their runs to each other.
struct VoteExchange {
  /// The second copy has its directions turned by half a circle. It serves the bins next to the
  /// first one's seam, so that no lane has to wrap around. The padding keeps the two apart in
  /// banks.
  RunVotes votes[2][kWarpSize + 4];
  alignas(16) __half2
      middles[4][kWarpSize / 4];  ///< The middle of each run, in cells: its row and its column.
};

/// All lanes of a warp must call its functions together.
class VoteMatrix {
 public:
  /// In lane 4g + t: bins 2t and 2t + 1, of cell g and then of cell g + 8.
  float sums[4] = {};

  __device__ VoteMatrix(int lane, const sift::DescriptorWindow& window, VoteExchange& exchange)
      : lane_(lane), exchange_(exchange) {
    constexpr float kFirstCentre = -(sift::kCells - 1) / 2.F;
    const int g = lane / 4;
#pragma unroll
    for (int pair = 0; pair < kPairsPerRun; ++pair) {
      const sift::CellPosition left = window.position(2 * pair - kRunMiddle, 0);
      const sift::CellPosition right = window.position(2 * pair + 1 - kRunMiddle, 0);
      const float row = kFirstCentre + g / sift::kCells;
      const float column = kFirstCentre + g % sift::kCells;
      from_upper_row_[pair] = __floats2half2_rn(left.row - row, right.row - row);
      from_lower_row_[pair] = __floats2half2_rn(left.row - (row + 2), right.row - (row + 2));
      from_column_[pair] = __floats2half2_rn(left.column - column, right.column - column);
    }
    const float direction = g + window.turn_in_bins;
    const int half_turns = __float2int_rn(direction / kHalfTurn);
    bin_direction_ = __float2half2_rn(direction - half_turns * kHalfTurn);
    own_votes_ = exchange.votes[half_turns % 2] + lane % 4;
  }

  /// Adds one run from each lane.
  __device__ void add(RunVotes votes, __half2 middle) {
    __syncwarp();
    exchange_.middles[lane_ % 4][lane_ / 4] = middle;
    store(votes, 0);
    for (__half2& pair : votes.directions) {
      constexpr unsigned kSigns = 0x80008000;
      pair -= as_pair((as_bits(pair) & kSigns) | as_bits(__float2half2_rn(kHalfTurn)));
    }
    store(votes, 1);
    __syncwarp();

#pragma unroll
    for (int product = 0; product < kWarpSize / 4; ++product) {
      const uint4 run = reinterpret_cast<const uint4&>(own_votes_[4 * product]);
      add_runs(bit_cast<RunVotes>(run), exchange_.middles[lane_ % 4][product]);
    }
  }

 private:
  static constexpr float kHalfTurn = sift::kDirectionBins / 2;

  __device__ void store(const RunVotes& votes, int copy) {
    reinterpret_cast<uint4&>(exchange_.votes[copy][lane_]) = bit_cast<uint4>(votes);
  }

  // share * max(1 - |distance|, 0), for a share of at most 1.
  __device__ static __half2 times_tent(__half2 share, __half2 distance) {
    return __hfma2_sat(__habs2(distance), -share, share);
  }
  __device__ static __half2 tent(__half2 distance) {
    return __hsub2_sat(__float2half2_rn(1), __habs2(distance));
  }
  __device__ static __half2 weighted_tent(__half2 weight, __half2 distance) {
#if __CUDA_ARCH__ >= 800
    return __hfma2_relu(__habs2(distance), -weight, weight);
#else
    return weight * tent(distance);
#endif
  }

  __device__ void add_runs(const RunVotes& votes, __half2 middle) {
    SquareFragment cells;
    __half2 bins[kPairsPerRun];
#pragma unroll
    for (int pair = 0; pair < kPairsPerRun; ++pair) {
      const __half2 column = tent(__high2half2(middle) + from_column_[pair]);
      cells.at[2 * pair] = times_tent(column, __low2half2(middle) + from_upper_row_[pair]);
      cells.at[2 * pair + 1] = times_tent(column, __low2half2(middle) + from_lower_row_[pair]);
      bins[pair] = weighted_tent(votes.weights[pair], votes.directions[pair] - bin_direction_);
    }
    accumulate(cells, bins[0], bins[1], sums);
  }

  int lane_;
  VoteExchange& exchange_;
  const RunVotes* own_votes_;
  // Added to a run's middle, these give its pixels' distances from this lane's cells.
  __half2 from_upper_row_[kPairsPerRun];
  __half2 from_lower_row_[kPairsPerRun];
  __half2 from_column_[kPairsPerRun];
  __half2 bin_direction_;
};

}  // namespace cudasift::gpu
