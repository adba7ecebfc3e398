// The kernels around an image's tilted views. In the first two, a grid's last axis is the view.

#include <algorithm>

#include "extract/cuda/kernels.hpp"
#include "extract/cuda/output_rows.cuh"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 256;
// A warp makes 8 x 4 pixels, whose taps then lie close together in any direction.
constexpr int kBlockWidth = 8;
constexpr int kBlockHeight = kThreads / kBlockWidth;

struct ViewTable {
  explicit ViewTable(std::span<const PlacedView> given) { std::ranges::copy(given, views); }

  PlacedView views[sift::kViews] = {};
};

// A thread makes one pixel at a time.
__global__ void __launch_bounds__(kThreads)
    make_views_kernel(const __grid_constant__ ViewTable table, sift::Plane image, MaskView mask) {
  const auto& [view, pixels, first_row] = table.views[blockIdx.y];
  const int across = ceil_div(view.width, kBlockWidth);
  for (int block = blockIdx.x; block / across * kBlockHeight < view.height; block += gridDim.x) {
    const int x = block % across * kBlockWidth + threadIdx.x;
    const int y = block / across * kBlockHeight + threadIdx.y;
    if (x < view.width && y < view.height) view.write(image, mask, x, y, pixels);
  }
}

// A thread takes one feature at a time.
__global__ void __launch_bounds__(kThreads)
    list_views_kernel(const __grid_constant__ ViewTable table, FeaturesView rows, Options options,
                      int output_rows, KeypointList merged) {
  const int own = blockIdx.y;
  int before = 0;
  int listed = 0;
  int found = 0;
  bool has_overflowed = false;
  for (int view = 0; view < sift::kViews; ++view) {
    const FeatureCounts counts = rows.counts[view];
    if (view == own) before = listed;
    listed += counts.count;
    found += counts.found;
    has_overflowed |= counts.status == Status::overflow;
  }
  const int thread = blockIdx.x * kThreads + threadIdx.x;
  if (thread == 0 && own == 0) {
    // The selection goes by the length of the list, and `gather_views` puts `found` right.
    *merged.counts = has_overflowed ? FeatureCounts{0, found, Status::overflow}
                                    : sift::count_kept(listed, options.max_features, output_rows);
  }

  const auto& [view, pixels, first_row] = table.views[own];
  for (int i = thread; i < rows.counts[own].count; i += gridDim.x * kThreads) {
    const int row = first_row + i;
    Keypoint keypoint = rows.keypoints[row];
    Shape shape = options.affine_shapes ? rows.shapes[row] : Shape{};
    view.take_back(keypoint, shape);
    rows.keypoints[row] = keypoint;
    rows.shapes[row] = shape;
    keypoint.octave = row;
    merged.rows[before + i] = keypoint;
    merged.rank_words[before + i] = sift::Rank(keypoint, options.keep).words[0];
  }
}

__global__ void __launch_bounds__(kThreads)
    gather_views_kernel(FeaturesView rows, KeypointList merged, int first, FeaturesView output) {
  const RowWriter writer{static_cast<int>(blockIdx.x * kThreads + threadIdx.x),
                         static_cast<int>(gridDim.x * kThreads)};
  FeatureCounts counts = *merged.counts;
  if (output.counts != nullptr && writer.thread == 0) {
    counts.found = 0;
    for (int view = 0; view < sift::kViews; ++view) counts.found += rows.counts[view].found;
    *output.counts = counts;
  }
  const Range written{0, min(counts.count - first, output.capacity)};
  const auto origin = [&](auto row) { return merged.rows[first + row].octave; };
  writer.copy(output.keypoints, written, [&](auto row) { return rows.keypoints + origin(row); });
  writer.copy(output.shapes, written, [&](auto row) { return rows.shapes + origin(row); });
  writer.pad(output, written.end);
  if (!takes_descriptors(output)) return;
  writer.for_each_word(written, kWordsPerDescriptor, [&](auto i) {
    const Descriptor* descriptor = rows.descriptors + origin(i / kWordsPerDescriptor);
    write_word(output, i, reinterpret_cast<const unsigned*>(descriptor)[i % kWordsPerDescriptor]);
  });
}

}  // namespace

void make_views(const Work& work, std::span<const PlacedView> views) {
  // The views differ much in size, so the card gets several waves of blocks to even that out.
  constexpr int kBlocksPerMultiprocessor = 64;
  const ImageWork& image = work.images[0];
  const int count = static_cast<int>(views.size());
  const dim3 blocks(ceil_div(kBlocksPerMultiprocessor * work.card.multiprocessors, count), count);
  launch("make views", make_views_kernel, {blocks, {kBlockWidth, kBlockHeight}}, work.stream,
         ViewTable(views), image.plan.source(image.arrays.source), image.mask);
}

void list_views(const Work& work, std::span<const PlacedView> views) {
  constexpr int kBlocksEach = 16;
  const ImageWork& image = work.images[0];
  launch("list views", list_views_kernel, {{kBlocksEach, sift::kViews}, kThreads}, work.stream,
         ViewTable(views), image.view_rows, work.options(), image.output.capacity,
         image.arrays.keypoints);
}

void gather_views(const Work& work, int first, const FeaturesView& output) {
  constexpr int kBlocksPerMultiprocessor = 8;
  const ImageWork& image = work.images[0];
  launch("gather views", gather_views_kernel,
         {dim3(kBlocksPerMultiprocessor * work.card.multiprocessors), kThreads}, work.stream,
         image.view_rows, image.arrays.keypoints, first, output);
}

void load_views() {
  load_kernel(make_views_kernel);
  load_kernel(list_views_kernel);
  load_kernel(gather_views_kernel);
}

}  // namespace cudasift::gpu
