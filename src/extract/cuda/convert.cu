#include "extract/cuda/image_table.cuh"
#include "extract/sift/levels.hpp"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 128;
constexpr int kRowsPerThread = 8;

struct LevelsArguments {
  ImageView image;
  Levels* levels;
};

// `storage` has room for two values a group. A thread ranks its group's extremes by counting those
// beyond them, with ties going to the lower group.
template <class Reader>
__device__ void find_levels(const Reader& reader, const ImageView& image, void* storage,
                            Levels& levels) {
  using Value = typename Reader::Value;
  Value* const lows = static_cast<Value*>(storage);
  Value* const highs = lows + sift::kProbeGroups;
  const int group = threadIdx.x;
  const auto [low, high] = sift::probe_group(reader, image.width, image.height, group);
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
  __syncthreads();
  if (lower == sift::kIgnoredGroups) lows[0] = low;
  if (higher == sift::kIgnoredGroups) highs[0] = high;
  __syncthreads();

  if (group != 0) return;
  const auto [black, white] =
      sift::choose_levels<typename Reader::Sample, Value>({lows[0], highs[0]}, image.black_level);
  levels = {black, white};
}

// A block an image, with a thread for each group of probes.
template <class Table>
__global__ void __launch_bounds__(sift::kProbeGroups)
    levels_kernel(const __grid_constant__ Table table) {
  __shared__ double storage[2 * sift::kProbeGroups];
  const LevelsArguments& arguments = table.share().image;
  if (arguments.image.data == nullptr) return;
  sift::with_pixel_reader(arguments.image, [&](auto reader) {
    find_levels(reader, arguments.image, storage, *arguments.levels);
  });
}

struct ConvertArguments {
  ImageView image;
  Levels given;
  const Levels* found;  // Unless it is null, it takes the place of `given`.
  float* source;
  int* counters;
  int counter_words;
};

CUDASIFT_HD int blocks_down(const sift::Plan& plan) {
  return ceil_div(plan.source_rows.size(), kRowsPerThread);
}

// A thread converts kRowsPerThread pixels of one column.
template <class Table>
__global__ void __launch_bounds__(kThreads) convert_kernel(const __grid_constant__ Table table) {
  const Share<ConvertArguments> share = table.share();
  const ConvertArguments& arguments = share.image;
  for (int i = share.block * kThreads + threadIdx.x; i < arguments.counter_words;
       i += share.blocks * kThreads) {
    arguments.counters[i] = 0;
  }

  const Range rows = share.plan.source_rows;
  const sift::Plane source = share.plan.source(arguments.source);
  const int x = share.block / blocks_down(share.plan) * kThreads + threadIdx.x;
  const int top = rows.begin + share.block % blocks_down(share.plan) * kRowsPerThread;
  if (x >= source.width) return;
  const Levels levels = arguments.found != nullptr ? *arguments.found : arguments.given;
  float grey[kRowsPerThread];
  sift::with_pixel_reader(arguments.image, [&](auto reader) {
    const sift::Exposure<typename decltype(reader)::Value> expose(levels.black, levels.white);
#pragma unroll
    for (int i = 0; i < kRowsPerThread; ++i)
      grey[i] = expose(reader(x, min(top + i, rows.end - 1)));
  });
#pragma unroll
  for (int i = 0; i < kRowsPerThread; ++i) {
    if (top + i < rows.end) source.row(top + i)[x] = grey[i];
  }
}

const ImageKernel<LevelsArguments> kLevels{"levels", levels_kernel, levels_kernel};
const ImageKernel<ConvertArguments> kConvert{"convert", convert_kernel, convert_kernel};

}  // namespace

void convert(const Work& work) {
  const auto is_probed = [](const ImageWork& image) { return image.probed.data != nullptr; };
  if (std::any_of(work.images.begin(), work.images.end(), is_probed)) {
    kLevels.launch(
        work, {{}, sift::kProbeGroups}, [](const ImageWork&) { return 1; },
        [](const ImageWork& image) { return LevelsArguments{image.probed, image.arrays.levels}; });
  }
  const auto blocks = [](const ImageWork& image) {
    return blocks_down(image.plan) * ceil_div(image.image.width, kThreads);
  };
  kConvert.launch(work, {{}, kThreads}, blocks, [&](const ImageWork& image) {
    const DeviceArrays& arrays = image.arrays;
    return ConvertArguments{
        image.image,   image.levels,    is_probed(image) ? arrays.levels : nullptr,
        arrays.source, arrays.counters, arrays.counter_words};
  });
}

void load_convert() {
  kLevels.load();
  kConvert.load();
}

}  // namespace cudasift::gpu
