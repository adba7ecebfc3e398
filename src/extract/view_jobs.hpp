#pragma once

// A tilted view as a job of its own, and the way through a job's views one after another.

#include <functional>

#include "base/arena.hpp"
#include "extract/job.hpp"
#include "extract/sift/tilts.hpp"

namespace cudasift {

sift::Plan view_plan(const Options& options, const sift::View& view);

sift::ViewPixels take_pixels(Arena& arena, const sift::View& view);

/// The job on a view of `whole`, whose pixels are in `memory`.
Job view_job(const Job& whole, const sift::View& view, const sift::ViewPixels& pixels,
             Memory memory);

/// Takes what `extract` finds in each view back to the image, and keeps the best under the cap.
Features merge_views(const Job& whole, const std::function<Features(const sift::View&)>& extract);

/// The most that `measure` gives for the views of this plan, or of the same on its side. Unlike
/// one image's own need, that never falls as either side grows.
std::size_t either_way_up(
    const sift::Plan& plan,
    const std::function<std::size_t(const sift::Plan&, sift::LongSide)>& measure);

/// The features that all views have room for, if the untilted one has room for `capacity`.
int capacity_of_views(int capacity);

}  // namespace cudasift
