// A warp takes one extremum. Each lane votes into a histogram of its own, so there are no atomics
// and the sums are the same on every run.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <algorithm>

#include "extract/cuda/gradients.cuh"
#include "extract/cuda/image_table.cuh"
#include "extract/cuda/warp_lanes.cuh"
#include "extract/sift/shape.hpp"

namespace cudasift::gpu {
namespace {

namespace cg = cooperative_groups;
using sift::kOrientationBins;
using sift::kVoteSlots;
using Warp = cg::thread_block_tile<kWarpSize>;

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kBlocksPerMultiprocessor = 8;
constexpr int kBinsPerLane = ceil_div(kOrientationBins, kWarpSize);

struct alignas(16) Histograms {
  float ballots[kVoteSlots][kWarpSize];  // A column a lane, so voting never conflicts on a bank.
  float votes[kVoteSlots];
  float smoothed[kOrientationBins];
};

// A lane walks down one run of columns, so it works out their share of the Gaussian only once.
// Where there are more lanes than runs, several lanes split a run's rows among them.
__device__ void cast_votes(int lane, const sift::OrientationWindow& window,
                           const sift::Extremum& extremum, Histograms& histograms) {
  const sift::Span runs = runs_over(window.columns);
  const int across = min(runs.size(), kWarpSize);
  const int down = small_quotient(kWarpSize, across);
  const int share = small_quotient(window.rows.size() + down - 1, down);
  const int part = small_quotient(lane, across);
  const int top = window.rows.first + part * share;
  const int bottom = min(top + share - 1, window.rows.last);
  if (top > bottom) return;

  for (int run = runs.first + lane - part * across; run <= runs.last; run += across) {
    float column_fades[kRun];
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const float dx = static_cast<float>(run * kRun - extremum.x) + i;
      column_fades[i] = window.columns.contains(run * kRun + i) ? window.fade(dx * dx) : 0;
    }
    const int pitch = window.level.pitch;
    const float* first = window.level.row(top) + run * kRun;
    Surroundings pixels;
    pixels.start_above(first, pitch);
    pixels.descend(first, pitch);
#pragma unroll 1
    for (int y = top; y <= bottom; ++y) {
      const sift::Gradient gradients[kRun] = {pixels.gradient(0), pixels.gradient(1),
                                              pixels.gradient(2), pixels.gradient(3)};
      first += pitch;
      if (y < bottom) pixels.descend(first, pitch);  // They arrive while these votes are cast.
      const auto dy = static_cast<float>(y - extremum.y);
      const float row_fade = window.fade(dy * dy);
#pragma unroll
      for (int i = 0; i < kRun; ++i) {
        histograms.ballots[vote_slot(gradients[i])][lane] +=
            gradients[i].magnitude() * (row_fade * column_fades[i]);
      }
    }
  }
}

__device__ void cast_votes_within_shape(const sift::Neighbourhood& around, Histograms& histograms) {
  __shared__ sift::Grid grids[kWarps];
  const WarpLanes lanes;
  sift::vote_within_shape(lanes, around, grids[threadIdx.x / kWarpSize],
                          [&](int /*row*/, int /*column*/, int slot, float weight) {
                            histograms.ballots[slot][lanes.lane] += weight;
                          });
}

// Adds up the lanes' columns and clears them. Lanes start at different columns to spare the banks.
__device__ void count_votes(const Warp& warp, Histograms& histograms) {
  constexpr int kVectors = kWarpSize / 4;
  const int lane = warp.thread_rank();
  const auto take = [&](int slot, int vector) {
    float4& four = reinterpret_cast<float4*>(histograms.ballots[slot])[vector];
    const float sum = (four.x + four.y) + (four.z + four.w);
    four = {};
    return sum;
  };
  float sum = 0;
#pragma unroll
  for (int i = 0; i < kVectors; ++i) sum += take(lane, i ^ lane % kVectors);
  histograms.votes[lane] = sum;

  // The slots that are left get four lanes each.
  const int slot = kWarpSize + lane / 4;
  sum = slot < kVoteSlots ? take(slot, lane % 4) + take(slot, lane % 4 + 4) : 0;
  sum = cg::reduce(cg::tiled_partition<4>(warp), sum, cg::plus<float>());
  if (slot < kVoteSlots && lane % 4 == 0) histograms.votes[slot] = sum;
}

// Returns the highest bin.
__device__ float smooth(const Warp& warp, Histograms& histograms) {
  float highest = 0;
  for (int bin = warp.thread_rank(); bin < kOrientationBins; bin += kWarpSize) {
    histograms.smoothed[bin] = sift::smoothed_bin(histograms.votes, bin);
    highest = max(highest, histograms.smoothed[bin]);
  }
  // The bits of floats that are not negative sort as integers, which reduce in one instruction.
  return __int_as_float(cg::reduce(warp, __float_as_int(highest), cg::greater<int>()));
}

__device__ void record_peaks(const Warp& warp, const float* smoothed, float highest, int index,
                             const ExtremumList& extrema, const FurtherAngles& further) {
  const int lane = warp.thread_rank();
  float angles[kBinsPerLane];
  int ranks[kBinsPerLane];
  int count = 0;
#pragma unroll
  for (int i = 0; i < kBinsPerLane; ++i) {
    const int bin = i * kWarpSize + lane;
    const bool is_peak =
        bin < kOrientationBins && sift::find_peak(smoothed, bin, highest, angles[i]);
    const unsigned peaks = warp.ballot(is_peak);
    ranks[i] = is_peak ? count + __popc(peaks & ((1U << lane) - 1)) : -1;
    count += __popc(peaks);
  }

  OrientedExtremum& entry = extrema.rows[index];
#pragma unroll
  for (int i = 0; i < kBinsPerLane; ++i) {
    if (ranks[i] == 0) entry.extremum.keypoint.angle = angles[i];
  }
  if (count == 1) return;

  // Where further angles go depends on the run, but list_keypoints puts them back in order.
  int second = 0;
  if (lane == 0) {
    second = atomicAdd(further.count, max(count - 1, 0));
    atomicAdd(&further.surplus_in_part[index / kExtremaPerPart], count - 1);
    entry.angle_count = count;
    entry.second_angle = second;
  }
  second = warp.shfl(second, 0);
#pragma unroll
  for (int i = 0; i < kBinsPerLane; ++i) {
    const int slot = second + ranks[i] - 1;
    if (ranks[i] > 0 && slot < extrema.capacity) further.angles[slot] = angles[i];
  }
}

struct OrientArguments {
  float* pyramid;
  ExtremumList extrema;
  FurtherAngles further;
};

template <bool HasShapes, class Table>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    orient_kernel(const __grid_constant__ Table table) {
  const auto [plan, image, block, blocks] = table.share();
  const auto& [pyramid, extrema, further] = image;
  __shared__ Histograms of_warps[kWarps];
  const Warp warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  const int warp_index = uniform(threadIdx.x / kWarpSize);
  Histograms& histograms = of_warps[warp_index];
  for (auto& slot : histograms.ballots) slot[warp.thread_rank()] = 0;

  follow_previous_kernel();
  const int count = *extrema.count;
  if (count > extrema.capacity) return;
  for (int index = block * kWarps + warp_index; index < count; index += blocks * kWarps) {
    const sift::Extremum extremum = extrema.rows[index].extremum;
    if constexpr (HasShapes) {
      cast_votes_within_shape({plan, pyramid, extremum.keypoint}, histograms);
    } else {
      cast_votes(warp.thread_rank(), {plan, pyramid, extremum}, extremum, histograms);
    }
    warp.sync();
    count_votes(warp, histograms);
    warp.sync();
    const float highest = smooth(warp, histograms);
    warp.sync();
    record_peaks(warp, histograms.smoothed, highest, index, extrema, further);
  }
}

const ImageKernel<OrientArguments> kOrient{"orient", orient_kernel<false>, orient_kernel<false>};
const ImageKernel<OrientArguments> kOrientShapes{"orient shapes", orient_kernel<true>,
                                                 orient_kernel<true>};

const ImageKernel<OrientArguments>& kernel_for(const Options& options) {
  return options.affine_shapes ? kOrientShapes : kOrient;
}

}  // namespace

void orient(const Work& work) {
  const auto blocks = [&](const ImageWork& image) {
    return std::min(ceil_div(image.arrays.extrema.capacity, kWarps),
                    looping_blocks(kBlocksPerMultiprocessor, image, work));
  };
  kernel_for(work.options())
      .launch(work, {{}, kThreads, 0, work.card.can_chain}, blocks, [](const ImageWork& image) {
        return OrientArguments{image.arrays.pyramid, image.arrays.extrema,
                               image.arrays.further_angles};
      });
}

void load_orient(const Options& options) { kernel_for(options).load(); }

}  // namespace cudasift::gpu
