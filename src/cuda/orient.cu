// A team of lanes takes one extremum. Each lane votes into a histogram of its own, so there are no
// atomics and the sums are the same on every run.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>

#include <algorithm>

#include "cuda/gradients.cuh"
#include "cuda/launch.cuh"
#include "cuda/stages.hpp"

namespace cudasift::gpu {
namespace {

namespace cg = cooperative_groups;
using sift::kOrientationBins;

#ifndef ORIENT_LANES
#define ORIENT_LANES 32
#endif
constexpr int kLanes = ORIENT_LANES;
constexpr int kThreads = 128;
constexpr int kTeams = kThreads / kLanes;
constexpr int kBlocksPerMultiprocessor = 8;
constexpr int kBinsPerLane = ceil_div(kOrientationBins, kLanes);
using Team = cg::thread_block_tile<kLanes>;

// A column for each thread, so that voting never conflicts on a bank.
using Ballots = float[kOrientationBins][kThreads];

__device__ void cast_votes(const Team& team, const sift::OrientationWindow& window,
                           const sift::Extremum& extremum, Ballots& ballots) {
  const sift::Span runs = runs_over(window.columns);
  for (int y = window.rows.first + team.thread_rank(); y <= window.rows.last; y += kLanes) {
    prefetch(window.level.row(y), window.columns);
  }
  for (int task = team.thread_rank(); task < runs.size() * window.rows.size(); task += kLanes) {
    const int row = small_quotient(task, runs.size());
    const int x = (runs.first + task - row * runs.size()) * kRun;
    const int y = window.rows.first + row;
    const GradientRun run(window.level, x, y);
    const auto dx = static_cast<float>(x - extremum.x);
    const auto dy = static_cast<float>(y - extremum.y);
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      const sift::OrientationVote vote = window.vote(dx + i, dy, run.at[i]);
      ballots[vote.bin][threadIdx.x] += window.columns.contains(x + i) ? vote.weight : 0;
    }
  }
}

// Adds up the team's columns and clears them. Lanes start at different columns to spare the banks.
__device__ void count_votes(const Team& team, Ballots& ballots, float* votes) {
  constexpr int kVectors = kLanes / 4;
  for (int bin = team.thread_rank(); bin < kOrientationBins; bin += kLanes) {
    auto* columns = reinterpret_cast<float4*>(&ballots[bin][team.meta_group_rank() * kLanes]);
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kVectors; ++i) {
      float4& four = columns[(i + bin) % kVectors];
      sum += (four.x + four.y) + (four.z + four.w);
      four = {};
    }
    votes[bin] = sum;
  }
}

// Returns the highest bin.
__device__ float smooth(const Team& team, const float* votes, float* smoothed) {
  float highest = 0;
  for (int bin = team.thread_rank(); bin < kOrientationBins; bin += kLanes) {
    smoothed[bin] = sift::smoothed_bin(votes, bin);
    highest = max(highest, smoothed[bin]);
  }
  // The bits of floats that are not negative sort as integers, which reduce in one instruction.
  return __int_as_float(cg::reduce(team, __float_as_int(highest), cg::greater<int>()));
}

__device__ void record_peaks(const Team& team, const float* smoothed, float highest, int index,
                             const Workspace& workspace) {
  const int lane = team.thread_rank();
  float angles[kBinsPerLane];
  int ranks[kBinsPerLane];
  int count = 0;
#pragma unroll
  for (int i = 0; i < kBinsPerLane; ++i) {
    const int bin = i * kLanes + lane;
    const bool is_peak =
        bin < kOrientationBins && sift::find_peak(smoothed, bin, highest, angles[i]);
    const unsigned peaks = team.ballot(is_peak);
    ranks[i] = is_peak ? count + __popc(peaks & ((1U << lane) - 1)) : -1;
    count += __popc(peaks);
  }

  // Where further angles go depends on the run, but list_keypoints puts them back in order.
  OrientedExtremum& entry = workspace.extrema[index];
  int second = 0;
  if (count != 1 && lane == 0) {
    second = atomicAdd(&workspace.totals->more_angles, max(count - 1, 0));
    atomicAdd(&workspace.surplus_in_part[index / kExtremaPerPart], count - 1);
    entry.angle_count = count;
    entry.second_angle = second;
  }
  second = team.shfl(second, 0);
#pragma unroll
  for (int i = 0; i < kBinsPerLane; ++i) {
    if (ranks[i] == 0) entry.extremum.keypoint.angle = angles[i];
    const int slot = second + ranks[i] - 1;
    if (ranks[i] > 0 && slot < workspace.capacity) workspace.more_angles[slot] = angles[i];
  }
}

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    orient_kernel(const __grid_constant__ sift::Plan plan, Workspace workspace) {
  __shared__ alignas(16) Ballots ballots;
  __shared__ float histograms[kTeams][2][kOrientationBins];
  const Team team = cg::tiled_partition<kLanes>(cg::this_thread_block());
  auto& [votes, smoothed] = histograms[team.meta_group_rank()];
  for (auto& bin : ballots) bin[threadIdx.x] = 0;

  follow_previous_kernel();
  const int count = workspace.totals->extrema;
  if (count > workspace.capacity) return;
  for (int index = blockIdx.x * kTeams + team.meta_group_rank(); index < count;
       index += gridDim.x * kTeams) {
    const sift::Extremum extremum = workspace.extrema[index].extremum;
    cast_votes(team, sift::OrientationWindow(plan, workspace.pyramid, extremum), extremum, ballots);
    team.sync();
    count_votes(team, ballots, votes);
    team.sync();
    const float highest = smooth(team, votes, smoothed);
    team.sync();
    record_peaks(team, smoothed, highest, index, workspace);
  }
}

}  // namespace

void orient(const Call& call) {
  const int blocks = std::min(ceil_div(call.workspace.capacity, kTeams),
                              call.card.multiprocessors * kBlocksPerMultiprocessor);
  launch("orient", orient_kernel, {dim3(blocks), kThreads, 0, call.card.can_chain}, call.stream,
         call.plan, call.workspace);
}

void load_orient() { load_kernel(orient_kernel); }

}  // namespace cudasift::gpu
