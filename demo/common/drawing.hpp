#pragma once

#include <vector>

#include <cudasift/features.hpp>

#include "common/image_file.hpp"

namespace cudasift::demo {

/// The image in colour, with a circle of each keypoint's size and a spoke along its angle.
cv::Mat draw_keypoints(const Image& image, const std::vector<Keypoint>& keypoints);

}  // namespace cudasift::demo
