#include "extract/cuda/view_arrays.hpp"

#include <algorithm>

#include "extract/view_jobs.hpp"

namespace cudasift::gpu {

ViewArrays::ViewArrays(const sift::Plan& plan, sift::LongSide side, sift::LevelSet stored,
                       int capacity, void* memory) {
  // More at once would hardly be quicker.
  constexpr std::size_t kUsefulBytes = std::size_t{512} << 20;
  const int total = capacity_of_views(capacity);
  Arena arena(memory);
  std::size_t largest = 0;
  std::size_t all = 0;
  int first_row = 0;
  for (const sift::View& view : sift::tilted_views(plan.width, plan.height, side)) {
    views.push_back({view, take_pixels(arena, view), first_row});
    const int own = sift::view_capacity(view, capacity);
    first_row += own;
    const std::size_t room =
        DeviceArrays(view_plan(plan.options, view).storing(stored), own, nullptr).bytes;
    largest = std::max(largest, room);
    all += room;
  }
  rows = {.keypoints = arena.take<Keypoint>(total),
          .descriptors = arena.take<Descriptor>(total),
          .counts = arena.take<FeatureCounts>(sift::kViews),
          .capacity = total,
          .memory = Memory::device,
          .shapes = arena.take<Shape>(total)};
  merged = {arena.take<Keypoint>(total), arena.take<std::uint32_t>(total),
            arena.take<FeatureCounts>(1)};
  room_bytes = std::max(largest, std::min(all, kUsefulBytes));
  rooms = arena.take<std::byte>(room_bytes);
  bytes = arena.used();
}

FeaturesView ViewArrays::output_of(int view) const {
  const int first = views[view].first_row;
  const int end = view + 1 < sift::kViews ? views[view + 1].first_row : rows.capacity;
  return {.keypoints = rows.keypoints + first,
          .descriptors = rows.descriptors + first,
          .counts = rows.counts + view,
          .capacity = end - first,
          .memory = rows.memory,
          .shapes = rows.shapes + first};
}

}  // namespace cudasift::gpu
