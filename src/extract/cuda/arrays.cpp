#include "extract/cuda/arrays.hpp"

#include <algorithm>

#include "base/arena.hpp"

namespace cudasift::gpu {

DeviceArrays::DeviceArrays(const sift::Plan& plan, int capacity, void* memory) {
  constexpr std::size_t kMostFloatsPerPixel = 4;
  Arena arena(memory);
  pyramid =
      arena.take<float>(std::max(plan.pyramid_floats, kMostFloatsPerPixel * plan.source_floats()));
  staged_image = pyramid;  // It has been turned to grey before the first level is written.
  levels = arena.take<Levels>(1);
  candidates = arena.take<std::uint32_t>(sift::site_count(plan) / 32);
  settled.bits = arena.take<std::uint32_t>(sift::site_count(plan) / 32);

  const std::size_t before_counters = arena.used();
  counters = base_progress = arena.take<int>(plan.tile_count);
  next_pyramid_task = arena.take<int>(1);
  settled.count_in_part = arena.take<int>(bitmap_parts(plan));
  extrema.count = arena.take<int>(1);
  further_angles.count = arena.take<int>(1);
  further_angles.surplus_in_part = arena.take<int>(capacity / kExtremaPerPart + 1);
  keypoints.counts = arena.take<FeatureCounts>(1);
  next_to_describe = arena.take<unsigned>(1);
  counter_words = static_cast<int>((arena.used() - before_counters) / sizeof(int));

  // The pyramid has finished with the source before the mask and the lists take its memory.
  Arena lists = arena;
  source = arena.take<float>(plan.source_floats());
  staged_mask = lists.take<std::uint8_t>(std::size_t{1} * plan.width * plan.mask_rows().size());
  extrema.rows = lists.take<OrientedExtremum>(capacity);
  extrema.capacity = capacity;
  further_angles.angles = lists.take<float>(capacity);
  keypoints.rows = lists.take<Keypoint>(capacity);
  keypoints.rank_words = lists.take<std::uint32_t>(capacity);
  bytes = std::max(arena.used(), lists.used());
}

}  // namespace cudasift::gpu
