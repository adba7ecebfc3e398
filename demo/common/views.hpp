#pragma once

// The library's views of OpenCV's matrices.

#include <opencv2/core/mat.hpp>

#include <cudasift/image.hpp>

namespace cudasift::demo {

/// 8-bit, 16-bit or float pixels; grey, BGR or BGRA.
ImageView image_view(const cv::Mat& pixels, float white_level = 0);

/// An empty matrix is no mask.
MaskView mask_view(const cv::Mat& mask);

}  // namespace cudasift::demo
