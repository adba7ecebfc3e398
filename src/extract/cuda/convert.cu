#include "extract/cuda/kernels.hpp"
#include "extract/sift/grey.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 128;
constexpr int kRowsPerThread = 8;

// A thread converts kRowsPerThread pixels of one column. Blocks go down the image along x, as a
// grid's y is too short for the tallest.
template <class Reader>
__global__ void __launch_bounds__(kThreads)
    convert_kernel(Reader reader, Range rows, sift::Plane source, int* counters,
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
  float grey[kRowsPerThread];
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) grey[i] = reader(x, min(top + i, rows.end - 1));
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    if (top + i < rows.end) source.row(top + i)[x] = grey[i];
  }
}

}  // namespace

void convert(const ImageWork& work, const ImageView& image) {
  const Range rows = work.plan.source_rows;
  const sift::Plane source = work.plan.source(work.arrays.source);
  const dim3 blocks(ceil_div(rows.size(), kRowsPerThread), ceil_div(source.width, kThreads));
  sift::with_grey_reader(image, [&](auto reader) {
    launch("convert", convert_kernel<decltype(reader)>, {blocks, kThreads}, work.stream, reader,
           rows, source, work.arrays.counters, work.arrays.counter_words);
  });
}

void load_convert() {
  for (const Depth depth : {Depth::u8, Depth::u16, Depth::f32}) {
    for (const Channels channels : {Channels::grey, Channels::bgr, Channels::bgra}) {
      sift::with_grey_reader({nullptr, 0, 0, 0, depth, channels, 1},
                             [](auto reader) { load_kernel(convert_kernel<decltype(reader)>); });
    }
  }
}

}  // namespace cudasift::gpu
