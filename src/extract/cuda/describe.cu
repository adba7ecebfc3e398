// A warp takes one keypoint. It deals the runs of pixels inside the turned window out to its lanes,
// each lane turns its run into votes, and the tensor cores sum them. With pooling or shapes it runs
// the code of sift/pooling.hpp instead.

#include <cooperative_groups.h>
#include <cooperative_groups/reduce.h>
#include <cooperative_groups/scan.h>

#include <algorithm>
#include <climits>

#include "extract/cuda/gradients.cuh"
#include "extract/cuda/image_table.cuh"
#include "extract/cuda/output_rows.cuh"
#include "extract/cuda/vote_matrix.cuh"
#include "extract/cuda/warp_lanes.cuh"
#include "extract/sift/pooling.hpp"

namespace cudasift::gpu {
namespace {

namespace cg = cooperative_groups;
using Warp = cg::thread_block_tile<kWarpSize>;

constexpr int kThreads = 128;
constexpr int kWarps = kThreads / kWarpSize;
constexpr int kBlocksPerMultiprocessor = 6;

// Deals a window's runs out to the lanes. It numbers the runs of 32 rows one after another, so that
// rows of any length fill the warp. Each lane keeps the books of one row.
class RunDealer {
 public:
  struct Run {
    int x;  // Negative where the lane has nothing to do.
    int y;
  };

  __device__ RunDealer(const Warp& warp, const sift::DescriptorWindow& window)
      : warp_(warp), window_(window), top_(window.rows.first - kWarpSize) {}

  // Gives each lane its next run. Returns false once all have been dealt.
  __device__ bool deal(Run& run) {
    if (dealt_ >= total_) {
      top_ += kWarpSize;
      if (top_ > window_.rows.last) return false;
      number_rows();
    }
    const int lane = warp_.thread_rank();
    const unsigned ahead = start_ - dealt_;
    const unsigned starts =
        cg::reduce(warp_, ahead < kWarpSize ? 1U << ahead : 0, cg::bit_or<unsigned>());
    const int row = last_row_ + __popc(starts << (kWarpSize - 1 - lane));
    const int number = dealt_ + lane;
    const int x = (warp_.shfl(run_of_zero_, row) + number) * kRun;
    run = {number < total_ ? x : -1, top_ + row};
    last_row_ += __popc(starts);
    dealt_ += kWarpSize;
    return true;
  }

 private:
  __device__ void number_rows() {
    const int y = top_ + warp_.thread_rank();
    const sift::Span pixels = y <= window_.rows.last ? window_.columns(y) : sift::Span{0, -1};
    const sift::Span runs = runs_over(pixels);
    // An empty row takes one number too, so that no two rows start at the same one.
    const int count = pixels.size() > 0 ? runs.size() : y <= window_.rows.last;
    const int end = cg::inclusive_scan(warp_, count);
    total_ = warp_.shfl(end, kWarpSize - 1);
    start_ = end - count;
    run_of_zero_ = pixels.size() > 0 ? runs.first - start_ : INT_MIN / kRun;
    dealt_ = 0;
    last_row_ = -1;
  }

  const Warp& warp_;
  const sift::DescriptorWindow& window_;
  int top_;          // The first of the 32 rows that are being dealt.
  int dealt_ = 0;    // How many of their runs have been dealt.
  int total_ = 0;    // How many runs they have.
  int last_row_;     // The last of them that has had a run dealt, counted from `top_`.
  int start_;        // The number of the first run in this lane's row.
  int run_of_zero_;  // Added to a run's number, this gives its place along this lane's row.
};

__device__ void cast_votes(const sift::DescriptorWindow& window, RunDealer::Run run,
                           const Surroundings& pixels, RunVotes& votes, __half2& middle) {
  const auto dx = static_cast<float>(run.x - window.x);
  const auto dy = static_cast<float>(run.y - window.y);
  const sift::CellPosition position = window.position(dx + kRunMiddle, dy);
  middle = __floats2half2_rn(position.row, position.column);
#pragma unroll
  for (int i = 0; i < kRun; i += 2) {
    const sift::DescriptorVote left = window.vote(dx + i, dy, pixels.gradient(i));
    const sift::DescriptorVote right = window.vote(dx + (i + 1), dy, pixels.gradient(i + 1));
    votes.directions[i / 2] = __floats2half2_rn(left.direction, right.direction);
    votes.weights[i / 2] = __floats2half2_rn(left.weight, right.weight);
  }

  // A pixel outside the window has no share in any cell, so only the level's edge needs a test.
  const sift::Span inner{1, window.level.width - 2};
  if (__builtin_expect(run.x == 0 || run.x > inner.last - (kRun - 1), 0)) {
#pragma unroll
    for (int i = 0; i < kRun; i += 2) {
      votes.weights[i / 2] *=
          __floats2half2_rn(inner.contains(run.x + i), inner.contains(run.x + i + 1));
    }
  }
}

__device__ void describe_one(const Warp& warp, const sift::DescriptorWindow& window, bool root,
                             VoteExchange& exchange, const FeaturesView& output, int row) {
  const int lane = warp.thread_rank();
  VoteMatrix matrix(lane, window, exchange);
  RunDealer dealer(warp, window);
  RunDealer::Run run;
  Surroundings pixels;
  const auto fetch = [&] {
    if (!dealer.deal(run)) return false;
    if (run.x >= 0) {
      const float* first = window.level.row(run.y) + run.x;
      pixels.start_above(first, window.level.pitch);
      pixels.descend(first, window.level.pitch);
    }
    return true;
  };
  for (bool has_more = fetch(); has_more;) {
    RunVotes votes{};
    __half2 middle{};
    if (run.x >= 0) cast_votes(window, run, pixels, votes, middle);
    has_more = fetch();  // The next pixels arrive while these votes are summed.
    matrix.add(votes, middle);
  }

  std::uint8_t bytes[4];
  const auto total = [&](float value) { return cg::reduce(warp, value, cg::plus<float>()); };
  sift::quantise(matrix.sums, window.cell, root, total, bytes);
  // A lane has two bytes in each half of the descriptor. Neighbours swap so that the warp writes
  // one whole line, which matters where the output is host memory.
  const unsigned own = bit_cast<unsigned>(uchar4{bytes[0], bytes[1], bytes[2], bytes[3]});
  const unsigned word = __byte_perm(own, warp.shfl_xor(own, 1), lane % 2 == 0 ? 0x5410 : 0x3276);
  write_word(output, row * kWordsPerDescriptor + (lane % 2 * (kWarpSize / 2) + lane / 2), word);
}

__device__ void describe_through_grids(const Warp& warp, const sift::Plan& plan, float* pyramid,
                                       const Keypoint& keypoint, const FeaturesView& output,
                                       int row) {
  __shared__ sift::GridDescriber describers[kWarps];
  sift::GridDescriber& describer = describers[threadIdx.x / kWarpSize];
  const int lane = warp.thread_rank();
  const Shape shape =
      describer.describe(WarpLanes(), plan, pyramid, keypoint, takes_descriptors(output));
  if (output.shapes != nullptr && lane == 0) output.shapes[row] = shape;
  if (!takes_descriptors(output)) return;

  const float4 own = reinterpret_cast<const float4*>(describer.sums)[lane];
  float sums[] = {own.x, own.y, own.z, own.w};
  std::uint8_t bytes[4];
  const auto total = [&](float value) { return cg::reduce(warp, value, cg::plus<float>()); };
  sift::quantise(sums, 0, plan.options.root_sift, total, bytes);
  write_word(output, row * kWordsPerDescriptor + lane,
             bit_cast<unsigned>(uchar4{bytes[0], bytes[1], bytes[2], bytes[3]}));
}

// Writes the rows that need no describing: the keypoints, the descriptors that the input has, and
// the padding.
__device__ void copy_rows(const DescribeInput& input, int count, const FeaturesView& output,
                          const RowWriter& writer) {
  writer.copy(output.keypoints, {0, count},
              [&](auto row) { return input.features.keypoints + input.first + row; });
  const auto* ready = reinterpret_cast<const unsigned*>(input.features.descriptors);
  writer.for_each_word({0, takes_descriptors(output) ? input.described : 0}, kWordsPerDescriptor,
                       [&](auto i) { write_word(output, i, ready[i]); });
  writer.pad(output, count);
}

struct DescribeArguments {
  static DescribeArguments of(const ImageWork& image, const DescribeInput& input,
                              const FeaturesView& output) {
    const DeviceArrays& arrays = image.arrays;
    return {arrays.pyramid, arrays.next_to_describe, arrays.has_skipped, image.condition(), input,
            output};
  }

  float* pyramid;
  unsigned* draws;
  int* has_skipped;
  const int* condition;
  DescribeInput input;
  FeaturesView output;
};

template <bool ReadsGrids, class Table>
__global__ void __launch_bounds__(kThreads, kBlocksPerMultiprocessor)
    describe_kernel(const __grid_constant__ Table table) {
  const auto [plan, image, block, blocks] = table.share();
  const auto& [pyramid, draws, has_skipped, condition, input, output] = image;
  if (is_called_off(condition)) return;
  follow_previous_kernel();
  const Keypoint* keypoints = input.features.keypoints + input.first;
  const int count = min(sift::keypoint_rows(input.features).size() - input.first, output.capacity);
  const int thread = block * kThreads + threadIdx.x;

  if (output.counts != nullptr && thread == 0) *output.counts = *input.features.counts;
  copy_rows(input, count, output, {thread, blocks * kThreads});
  if (!takes_descriptors(output) && !(ReadsGrids && output.shapes != nullptr)) return;

  const Warp warp = cg::tiled_partition<kWarpSize>(cg::this_thread_block());
  // Windows differ in size, so after its first keypoint a warp draws the next that is free. There
  // are as many draws as keypoints, and the last one leaves the counter at 0 for the next launch.
  for (int row = input.described + uniform(thread / kWarpSize); row < count;) {
    unsigned drawn = 0;
    if (warp.thread_rank() == 0) drawn = atomicInc(draws, count - input.described - 1);
    const Keypoint keypoint = keypoints[row];
    if constexpr (ReadsGrids) {
      describe_through_grids(warp, plan, pyramid, keypoint, output, row);
    } else if (const auto [octave, level] = sift::level_of(plan, keypoint);
               plan.stored_in(octave).contains(level)) {
      __shared__ VoteExchange exchanges[kWarps];
      describe_one(warp, sift::DescriptorWindow(plan, pyramid, keypoint), plan.options.root_sift,
                   exchanges[threadIdx.x / kWarpSize], output, row);
    } else {
      *has_skipped = 1;
    }
    row = input.described + blocks * kWarps + uniform(drawn);
  }
}

const ImageKernel<DescribeArguments> kDescribe{"describe", describe_kernel<false>,
                                               describe_kernel<false>};
const ImageKernel<DescribeArguments> kDescribeGrids{"describe grids", describe_kernel<true>,
                                                    describe_kernel<true>};

const ImageKernel<DescribeArguments>& kernel_for(const Options& options) {
  return sift::reads_grids(options) ? kDescribeGrids : kDescribe;
}

// No image has more than `rows` to write.
template <class ArgumentsOf>
void launch_describe(const Work& work, int rows, ArgumentsOf arguments_of) {
  const auto blocks = [&](const ImageWork& image) {
    return std::min(rows / kWarps + 1, looping_blocks(kBlocksPerMultiprocessor, image, work));
  };
  kernel_for(work.options())
      .launch(work, {{}, kThreads, 0, work.card.can_chain}, blocks, arguments_of);
}

}  // namespace

void describe(const Work& work) {
  int rows = 0;
  for (const ImageWork& image : work.images) rows = std::max(rows, image.output.capacity);
  launch_describe(work, rows, [](const ImageWork& image) {
    return DescribeArguments::of(image, {image.arrays.listed()}, image.output);
  });
}

void describe(const Work& work, const DescribeInput& input, const FeaturesView& output) {
  if (work.options().tilts) return gather_views(work, input.first, output);
  launch_describe(work, output.capacity, [&](const ImageWork& image) {
    return DescribeArguments::of(image, input, output);
  });
}

void load_describe(const Options& options) { kernel_for(options).load(); }

}  // namespace cudasift::gpu
