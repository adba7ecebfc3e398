#pragma once

#include <opencv2/core/mat.hpp>

#include <cudasift/collection.hpp>

namespace cudasift::demo {

/// A table with a row and a column for each image, group by group. A pair's cell is the brighter,
/// the more inliers it has. Rows are named where there is room.
cv::Mat draw_overlaps(const Overlaps& overlaps);

}  // namespace cudasift::demo
