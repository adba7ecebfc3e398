#include "extract/cuda/kernels.hpp"
#include "extract/sift/levels.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 128;
constexpr int kRowsPerThread = 8;

// One block, with a thread for each group of probes. A thread ranks its group's extremes by
// counting those beyond them, with ties going to the lower group.
template <class Reader>
__global__ void __launch_bounds__(sift::kProbeGroups)
    levels_kernel(Reader reader, int width, int height, float given_black, Levels* levels) {
  using Value = typename Reader::Value;
  __shared__ Value lows[sift::kProbeGroups];
  __shared__ Value highs[sift::kProbeGroups];
  __shared__ Value robust_low;
  __shared__ Value robust_high;
  const int group = threadIdx.x;
  const auto [low, high] = sift::probe_group(reader, width, height, group);
  lows[group] = low;
  highs[group] = high;
  __syncthreads();

  int lower = 0;
  int higher = 0;
#pragma unroll 8
  for (int other = 0; other < sift::kProbeGroups; ++other) {
    lower += other < group ? lows[other] <= low : lows[other] < low;
    higher += other < group ? highs[other] >= high : highs[other] > high;
  }
  if (lower == sift::kIgnoredGroups) robust_low = low;
  if (higher == sift::kIgnoredGroups) robust_high = high;
  __syncthreads();

  if (group != 0) return;
  const auto [black, white] =
      sift::choose_levels<typename Reader::Sample, Value>({robust_low, robust_high}, given_black);
  *levels = {black, white};
}

// A thread converts kRowsPerThread pixels of one column. Blocks go down the image along x, as a
// grid's y is too short for the tallest. Levels that were `found` replace the given ones.
template <class Reader>
__global__ void __launch_bounds__(kThreads)
    convert_kernel(Reader reader, sift::Exposure<typename Reader::Value> expose,
                   const Levels* found, Range rows, sift::Plane source, int* counters,
                   int counter_words) {
  if (blockIdx.y == 0) {
    for (int i = blockIdx.x * kThreads + threadIdx.x; i < counter_words;
         i += gridDim.x * kThreads) {
      counters[i] = 0;
    }
  }

  const int x = blockIdx.y * kThreads + threadIdx.x;
  const int top = rows.begin + blockIdx.x * kRowsPerThread;
  if (x >= source.width) return;
  if (found != nullptr) expose = decltype(expose)(found->black, found->white);
  float grey[kRowsPerThread];
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) grey[i] = expose(reader(x, min(top + i, rows.end - 1)));
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    if (top + i < rows.end) source.row(top + i)[x] = grey[i];
  }
}

}  // namespace

const Levels* find_levels(const ImageWork& work, const ImageView& image) {
  sift::with_pixel_reader(image, [&](auto reader) {
    launch("levels", levels_kernel<decltype(reader)>, {1, sift::kProbeGroups}, work.stream, reader,
           image.width, image.height, image.black_level, work.arrays.levels);
  });
  return work.arrays.levels;
}

void convert(const ImageWork& work, const ImageView& image, Levels given, const Levels* found) {
  const Range rows = work.plan.source_rows;
  const sift::Plane source = work.plan.source(work.arrays.source);
  const dim3 blocks(ceil_div(rows.size(), kRowsPerThread), ceil_div(source.width, kThreads));
  sift::with_pixel_reader(image, [&](auto reader) {
    using Reader = decltype(reader);
    launch("convert", convert_kernel<Reader>, {blocks, kThreads}, work.stream, reader,
           sift::Exposure<typename Reader::Value>(given.black, given.white), found, rows, source,
           work.arrays.counters, work.arrays.counter_words);
  });
}

void load_convert() {
  for (const Depth depth : kDepths) {
    for (const Channels channels : {Channels::grey, Channels::bgr, Channels::bgra}) {
      sift::with_pixel_reader({nullptr, 0, 0, 0, depth, channels}, [&](auto reader) {
        load_kernel(convert_kernel<decltype(reader)>);
        if (depth != Depth::u8) load_kernel(levels_kernel<decltype(reader)>);
      });
    }
  }
}

}  // namespace cudasift::gpu
