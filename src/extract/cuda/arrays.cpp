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
  staged_mask = arena.take<std::uint8_t>(std::size_t{1} * plan.width * plan.mask_rows().size());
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
  has_skipped = arena.take<int>(1);
  counter_words = static_cast<int>((arena.used() - before_counters) / sizeof(int));

  // The candidates have been fitted before the extrema are listed in their place.
  Arena lists = arena;
  candidates = arena.take<std::uint32_t>(sift::site_count(plan) / 32);
  extrema.rows = lists.take<OrientedExtremum>(capacity);
  extrema.capacity = capacity;
  arena = lists = arena.used() > lists.used() ? arena : lists;

  // And the extrema have been listed before the source gives way to the later lists.
  source = arena.take<float>(plan.source_floats());
  further_angles.angles = lists.take<float>(capacity);
  keypoints.rows = lists.take<Keypoint>(capacity);
  keypoints.rank_words = lists.take<std::uint32_t>(capacity);
  bytes = std::max(arena.used(), lists.used());
}

}  // namespace cudasift::gpu
