// A warp takes one keypoint. It deals the runs of pixels inside the turned window out to its lanes,
// each lane turns its run into votes, and the tensor cores sum them.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <algorithm>
#include <climits>

#include "cuda/gradients.cuh"
#include "cuda/stages.hpp"
#include "cuda/vote_matrix.cuh"

namespace cudasift::gpu {
namespace {

namespace cg = cooperative_groups;
using Warp = cg::thread_block_tile<kWarpSize>;

#ifndef DESC_BLOCKS
#define DESC_BLOCKS 8
#endif
constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kBlocksPerMultiprocessor = DESC_BLOCKS;

// Numbers the runs of 32 rows one after another, so that rows of any length fill the warp. Each
// lane keeps the books of one row.
class RunDealer {
 public:
  struct Run {
    int x;  // Negative where there is nothing to do.
    int y;
  };

  __device__ RunDealer(const Warp& warp, const sift::DescriptorWindow& window, int top)
      : warp_(warp), row_before_(top - 1), top_(top) {
    const int y = top + warp.thread_rank();
    const sift::Span pixels = y <= window.rows.last ? window.columns(y) : sift::Span{0, -1};
    const sift::Span runs = runs_over(pixels);
    // An empty row takes one number too, so that no two rows start at the same one.
    const int count = pixels.size() > 0 ? runs.size() : y <= window.rows.last;
    const int end = cg::inclusive_scan(warp, count);
    total_ = warp.shfl(end, kWarpSize - 1);
    start_ = end - count;
    run_of_zero_ = pixels.size() > 0 ? runs.first - start_ : INT_MIN / kRun;
  }

  __device__ bool has_more() const { return dealt_ < total_; }

  __device__ Run deal() {
    const int lane = warp_.thread_rank();
    const unsigned ahead = start_ - dealt_;
    const unsigned starts =
        cg::reduce(warp_, ahead < kWarpSize ? 1U << ahead : 0, cg::bit_or<unsigned>());
    const int y = row_before_ + __popc(starts << (kWarpSize - 1 - lane));
    const int number = dealt_ + lane;
    const int run = warp_.shfl(run_of_zero_, y - top_) + number;
    row_before_ += __popc(starts);
    dealt_ += kWarpSize;
    return {number < total_ ? run * kRun : -1, y};
  }

 private:
  const Warp& warp_;
  int row_before_;  // The last row that has been begun.
  int top_;
  int dealt_ = 0;
  int total_;
  int start_;        // The number of this lane's row's first run.
  int run_of_zero_;  // Add a number for its run in that row.
};

__device__ void cast_votes(const sift::DescriptorWindow& window, RunDealer::Run run,
                           PackedVote (&votes)[kRun]) {
  const GradientRun gradients(window.level.row(run.y) + run.x, window.level.pitch);
  const auto dx = static_cast<float>(run.x - window.x);
  const auto dy = static_cast<float>(run.y - window.y);
#pragma unroll
  for (int i = 0; i < kRun; ++i) votes[i] = PackedVote(window.vote(dx + i, dy, gradients.at[i]));

  // A pixel outside the window has no share in any cell, so only the level's edge needs a test.
  const sift::Span inner{1, window.level.width - 2};
  if (__builtin_expect(run.x == 0 || run.x > inner.last - (kRun - 1), 0)) {
#pragma unroll
    for (int i = 0; i < kRun; ++i) {
      if (!inner.contains(run.x + i)) votes[i].direction_and_weight = {};
    }
  }
}

__device__ void describe_one(const Warp& warp, const sift::DescriptorWindow& window, bool root,
                             Descriptor& descriptor) {
  const int lane = warp.thread_rank();
  VoteMatrix matrix(lane, window.turn_in_bins);
  for (int top = window.rows.first; top <= window.rows.last; top += kWarpSize) {
    for (RunDealer dealer(warp, window, top); dealer.has_more();) {
      const RunDealer::Run run = dealer.deal();
      PackedVote votes[kRun];
      if (run.x >= 0) cast_votes(window, run, votes);
#pragma unroll
      for (const PackedVote& vote : votes) matrix.add(vote);
    }
  }

  std::uint8_t bytes[4];
  const auto total = [&](float value) { return cg::reduce(warp, value, cg::plus<float>()); };
  sift::quantise(matrix.sums, window.cell, root, total, bytes);
  // A lane has two bytes in each half of the descriptor. Neighbours swap so that the warp writes
  // one whole line, which matters where the output is host memory.
  const unsigned own = sift::bit_cast<unsigned>(uchar4{bytes[0], bytes[1], bytes[2], bytes[3]});
  const unsigned word = __byte_perm(own, warp.shfl_xor(own, 1), lane % 2 == 0 ? 0x5410 : 0x3276);
  reinterpret_cast<unsigned*>(&descriptor)[lane % 2 * (kWarpSize / 2) + lane / 2] = word;
}

__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    describe_kernel(const __grid_constant__ sift::Plan plan, float* pyramid, FeaturesView input,
                    int first, FeaturesView output) {
  follow_previous_kernel();
  const Keypoint* keypoints = input.keypoints + first;
  const int count = min(sift::given_rows(input) - first, output.capacity);
  const int thread = blockIdx.x * kThreads + threadIdx.x;

  if (output.counts != nullptr && thread == 0) *output.counts = *input.counts;
  if (output.keypoints != nullptr) {
    const std::int64_t words =
        std::int64_t{count} * static_cast<int>(sizeof(Keypoint) / sizeof(int));
    for (std::int64_t i = thread; i < words; i += gridDim.x * kThreads) {
      reinterpret_cast<int*>(output.keypoints)[i] = reinterpret_cast<const int*>(keypoints)[i];
    }
  }
  if (output.descriptors == nullptr) return;

  const Warp warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  for (int row = uniform(thread / kWarpSize); row < count; row += gridDim.x * kWarps) {
    describe_one(warp, sift::DescriptorWindow(plan, pyramid, keypoints[row]),
                 plan.options.root_sift, output.descriptors[row]);
  }
}

}  // namespace

void describe(const Call& call, const FeaturesView& input, int first, const FeaturesView& output) {
  const int blocks =
      std::min(output.capacity / kWarps + 1, call.card.multiprocessors * kBlocksPerMultiprocessor);
  launch("describe", describe_kernel, {dim3(blocks), kThreads, 0, call.card.can_chain}, call.stream,
         call.plan, call.workspace.pyramid, input, first, output);
}

void load_describe() { load_kernel(describe_kernel); }

}  // namespace cudasift::gpu
