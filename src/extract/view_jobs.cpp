#include "extract/view_jobs.hpp"

#include <algorithm>
#include <ranges>

#include "base/require.hpp"
#include "extract/sift/grey.hpp"
#include "extract/sift/select.hpp"
#include "extract/views.hpp"

namespace cudasift {

sift::Plan view_plan(const Options& options, const sift::View& view) {
  Options untilted = options;
  untilted.tilts = false;
  return make_plan(untilted, view.width, view.height);
}

sift::ViewPixels take_pixels(Arena& arena, const sift::View& view) {
  const std::size_t pixels = std::size_t{1} * view.width * view.height;
  return {arena.take<float>(pixels), arena.take<std::uint8_t>(pixels)};
}

Job view_job(const Job& whole, const sift::View& view, const sift::ViewPixels& pixels,
             Memory memory) {
  const std::size_t width = view.width;
  return {view_plan(whole.plan.options, view),
          {pixels.grey, view.width, view.height, width * sizeof(float), Depth::f32, Channels::grey,
           sift::kWhite, memory},
          {pixels.mask, view.width, view.height, width, memory},
          whole.with_descriptors};
}

Features merge_views(const Job& whole, const std::function<Features(const sift::View&)>& extract) {
  const Options& options = whole.plan.options;
  Features merged;
  for (const sift::View& view : sift::tilted_views(whole.plan)) {
    Features features = extract(view);
    features.shapes.resize(features.size());
    for (auto [keypoint, shape] : std::views::zip(features.keypoints, features.shapes))
      view.take_back(keypoint, shape);
    append(merged, features);
  }
  if (options.max_features > 0) sift::keep_best(merged, options.max_features, options.keep);
  return merged;
}

std::size_t either_way_up(
    const sift::Plan& plan,
    const std::function<std::size_t(const sift::Plan&, sift::LongSide)>& measure) {
  const auto [shorter, longer] = std::minmax(plan.width, plan.height);
  return std::max(measure({plan.options, longer, shorter}, sift::LongSide::width),
                  measure({plan.options, shorter, longer}, sift::LongSide::height));
}

int capacity_of_views(int capacity) {
  std::int64_t total = 0;
  for (const sift::View& view : sift::tilted_views(1, 1, sift::LongSide::width))
    total += sift::view_capacity(view, capacity);
  require(total <= INT32_MAX, "tilted views need room for ", total, " features; the limit is ",
          INT32_MAX);
  return static_cast<int>(total);
}

}  // namespace cudasift
