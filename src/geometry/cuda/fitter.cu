// One kernel for each stage of ransac.hpp.

#include <cub/block/block_reduce.cuh>

#include <algorithm>

#include "geometry/ransac.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::geometry {
namespace {

using gpu::kWarpSize;

constexpr int kGatherThreads = 256;
constexpr int kScoreWarps = 8;
constexpr int kTeamThreads = 256;

/// A block of kTeamThreads.
struct BlockTeam {
  template <std::size_t N, class Terms>
  __device__ static Sums<N> sum(int count, const Terms& terms) {
    using Reduce = cub::BlockReduce<Sums<N>, kTeamThreads>;
    __shared__ typename Reduce::TempStorage storage;
    __shared__ Sums<N> total;
    const auto plus = [](Sums<N> left, const Sums<N>& right) {
      for (std::size_t k = 0; k < N; ++k) left[k] += right[k];
      return left;
    };

    Sums<N> sums{};
#pragma unroll 4
    for (int i = threadIdx.x; i < count; i += kTeamThreads) sums = plus(sums, terms(i));
    // The barrier inside the reduction keeps this total from overwriting the last one too soon.
    sums = Reduce(storage).Reduce(sums, plus);
    if (threadIdx.x == 0) total = sums;
    __syncthreads();
    return total;
  }

  template <class Cell>
  __device__ static int count_distinct(int count, const Cell& cell) {
    constexpr int kWordBits = 32;
    __shared__ unsigned seen[kCells / kWordBits];
    for (int word = threadIdx.x; word < kCells / kWordBits; word += kTeamThreads) seen[word] = 0;
    __syncthreads();
    return static_cast<int>(sum<1>(count, [&](int i) {
      const int index = cell(i);
      if (index == kNoCell) return Sums<1>{};
      const unsigned bit = 1U << index % kWordBits;
      return Sums<1>{(atomicOr(&seen[index / kWordBits], bit) & bit) == 0 ? 1.0F : 0.0F};
    })[0]);
  }
};

// One thread a match.
__global__ void __launch_bounds__(kGatherThreads)
    gather_pairs(Correspondences input, Scratch scratch) {
  gather(input, blockIdx.x * kGatherThreads + threadIdx.x, scratch);
}

// One block a batch and one lane a hypothesis. Each warp scores the whole batch on its own share of
// the pairs, so that every load is a broadcast.
__global__ void __launch_bounds__(kScoreWarps* kWarpSize)
    score_hypotheses(Scratch scratch, HomographyOptions options) {
  static_assert(kBatch == kWarpSize);
  __shared__ float shares[kScoreWarps][kBatch];
  const int lane = threadIdx.x;
  const int warp = threadIdx.y;
  const int index = blockIdx.x * kBatch + lane;
  const Pairs pairs = scratch.subset_pairs();
  const Estimate estimate = make_hypothesis(pairs, index, options);

  float sum = 0;
#pragma unroll 8
  for (int i = warp; i < pairs.count; i += kScoreWarps) {
    sum += agreement(Transfer(estimate.b_from_a, pairs[i]), options.threshold);
  }
  shares[warp][lane] = sum;
  __syncthreads();

  if (warp != 0 || index >= options.hypotheses) return;
  for (int other = 1; other < kScoreWarps; ++other) sum += shares[other][lane];
  atomicMax(&scratch.winners[blockIdx.x % kHeats], make_standing(sum, index));
}

// One block a heat.
__global__ void __launch_bounds__(kTeamThreads)
    develop_winners(Scratch scratch, HomographyOptions options) {
  const BlockTeam team;
  const Candidate candidate = develop(team, scratch, blockIdx.x, options);
  if (threadIdx.x == 0) scratch.candidates[blockIdx.x] = candidate;
}

// One block refines the best candidate.
__global__ void __launch_bounds__(kTeamThreads)
    finish_model(Scratch scratch, HomographyOptions options, HomographyView output) {
  const BlockTeam team;
  const HomographyModel model = finish(team, scratch, options, output.inliers);
  if (threadIdx.x == 0) *output.model = model;
}

class CudaFitter final : public Fitter {
 public:
  explicit CudaFitter(int device) {
    const gpu::DeviceScope scope(device);
    gpu::load_kernel(gather_pairs);
    gpu::load_kernel(score_hypotheses);
    gpu::load_kernel(develop_winners);
    gpu::load_kernel(finish_model);
  }

  void fit(const Correspondences& input, const HomographyOptions& options, void* memory,
           const HomographyView& output, Stream stream) override {
    Arena arena(memory);
    const Scratch scratch(arena, input.matches.capacity);
    const dim3 gather_blocks(ceil_div(std::max(input.matches.capacity, kHeats), kGatherThreads));
    const dim3 batches(ceil_div(options.hypotheses, kBatch));
    gpu::launch("gather_pairs", gather_pairs, {gather_blocks, kGatherThreads}, stream, input,
                scratch);
    gpu::launch("score_hypotheses", score_hypotheses, {batches, {kBatch, kScoreWarps}}, stream,
                scratch, options);
    gpu::launch("develop_winners", develop_winners, {kHeats, kTeamThreads}, stream, scratch,
                options);
    gpu::launch("finish_model", finish_model, {1, kTeamThreads}, stream, scratch, options, output);
  }
};

}  // namespace

std::unique_ptr<Fitter> make_cuda_fitter(int device) {
  return std::make_unique<CudaFitter>(device);
}

}  // namespace cudasift::geometry
