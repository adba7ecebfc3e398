#include "cuda/workspace.hpp"

#include <algorithm>

#include "core/arena.hpp"

namespace cudasift::gpu {

Workspace::Workspace(const sift::Plan& plan, int feature_capacity, void* memory)
    : capacity(feature_capacity) {
  constexpr std::size_t kMostFloatsPerPixel = 4;
  Arena arena(memory);
  pyramid =
      arena.take<float>(std::max(plan.pyramid_floats, kMostFloatsPerPixel * plan.source_floats()));
  staged_image = pyramid;
  candidates = arena.take<std::uint32_t>(sift::site_count(plan) / 32);
  settled = arena.take<std::uint32_t>(sift::site_count(plan) / 32);

  const std::size_t before_counters = arena.used();
  totals = arena.take<Totals>(1);
  finished_blocks = arena.take<int>(plan.tile_count);
  settled_in_part = arena.take<int>(bitmap_parts(plan));
  surplus_in_part = arena.take<int>(capacity / kExtremaPerPart + 1);
  counter_words = static_cast<int>((arena.used() - before_counters) / sizeof(int));

  Arena lists = arena;
  source = arena.take<float>(plan.source_floats());
  staged_mask = lists.take<std::uint8_t>(std::size_t{1} * plan.width * plan.mask_rows().size());
  extrema = lists.take<OrientedExtremum>(capacity);
  more_angles = lists.take<float>(capacity);
  keypoints = lists.take<Keypoint>(capacity);
  rank_words = lists.take<std::uint32_t>(capacity);
  bytes = std::max(arena.used(), lists.used());
}

}  // namespace cudasift::gpu
