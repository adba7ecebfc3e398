#pragma once

// How one launch serves many images. A kernel takes a table, and asks it for its block's share.
// The table of a lone image has one row, so that kernel's code has no search and no indexing.

#include <algorithm>

#include "extract/cuda/kernels.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {

/// A block is number `block` of the `blocks` that work on one image.
template <class Arguments>
struct Share {
  const sift::Plan& plan;
  const Arguments& image;
  int block;
  int blocks;
};

/// The order of the blocks of images with one size.
enum class BlockOrder { image_by_image, interleaved };

template <class Arguments, int Images, int Sizes>
struct ImageTable {
  /// The images of one size.
  struct Run {
    int first_block;
    int blocks_each;
    int first_image;
    int images;
  };

  __device__ Share<Arguments> share(BlockOrder order = BlockOrder::image_by_image) const {
    const int own = blockIdx.x;
    if constexpr (Images == 1) {
      return {plans[0], images[0], own, static_cast<int>(gridDim.x)};
    } else {
      int size = 0;
      while (size + 1 < size_count && runs[size + 1].first_block <= own) ++size;
      const Run& run = runs[size];
      const int within = own - run.first_block;
      const bool takes_turns = order == BlockOrder::interleaved;
      const int image = takes_turns ? within % run.images : within / run.blocks_each;
      const int block = takes_turns ? within / run.images : within % run.blocks_each;
      return {plans[size], images[run.first_image + image], block, run.blocks_each};
    }
  }

  int size_count;
  Run runs[Sizes];
  sift::Plan plans[Sizes];
  Arguments images[Images];
};

template <class Arguments>
using LoneTable = ImageTable<Arguments, 1, 1>;
template <class Arguments>
using BatchTable = ImageTable<Arguments, kMostImages, kMostSizes>;

/// One kernel, compiled for both tables.
template <class Arguments, class... Shared>
struct ImageKernel {
  void load() const {
    load_kernel(lone);
    load_kernel(batch);
  }

  /// `blocks_of(image)` must be the same for images of one size. `shape.blocks` is filled in here.
  template <class BlocksOf, class ArgumentsOf>
  void launch(const Work& work, LaunchShape shape, BlocksOf blocks_of, ArgumentsOf arguments_of,
              const Shared&... shared) const {
    const auto fill_and_launch = [&](auto table, auto kernel) {
      int blocks = 0;
      for (int index = 0; index < static_cast<int>(work.images.size()); ++index) {
        const ImageWork& image = work.images[index];
        if (index == 0 || !have_one_size(image.plan, work.images[index - 1].plan)) {
          table.plans[table.size_count] = image.plan;
          table.runs[table.size_count++] = {blocks, blocks_of(image), index, 0};
        }
        auto& run = table.runs[table.size_count - 1];
        ++run.images;
        blocks += run.blocks_each;
        table.images[index] = arguments_of(image);
      }
      shape.blocks = blocks;
      gpu::launch(name, kernel, shape, work.stream, table, shared...);
    };
    if (work.images.size() == 1) return fill_and_launch(LoneTable<Arguments>{}, lone);
    fill_and_launch(BatchTable<Arguments>{}, batch);
  }

  const char* name;
  void (*lone)(LoneTable<Arguments>, Shared...);
  void (*batch)(BatchTable<Arguments>, Shared...);
};

/// Whether a kernel with this ImageWork::condition has nothing to do.
__device__ inline bool is_called_off(const int* condition) {
  if (condition == nullptr) return false;
  follow_previous_kernel();
  return *condition == 0;
}

/// An image's part of `slots` blocks that run at once, by its share of the pixels.
inline int share_of(int slots, const ImageWork& image, const Work& work) {
  std::int64_t tiles = 0;
  for (const ImageWork& each : work.images) tiles += each.plan.tile_count;
  return static_cast<int>(ceil_div(std::int64_t{slots} * image.plan.tile_count, tiles));
}

/// The blocks for an image in a kernel that loops over its features. Some images of a batch have
/// far more than others, so there the card is handed more blocks than it can run at once, and evens
/// that out.
inline int looping_blocks(int per_multiprocessor, const ImageWork& image, const Work& work) {
  constexpr int kWavesInABatch = 4;
  const int waves = work.images.size() > 1 ? kWavesInABatch : 1;
  return share_of(waves * per_multiprocessor * work.card.multiprocessors, image, work);
}

}  // namespace cudasift::gpu
