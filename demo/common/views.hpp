#pragma once

// The library's views of OpenCV's matrices.

#include <opencv2/core/mat.hpp>

#include <cudasift/image.hpp>

namespace cudasift::demo {

/// 8-bit, 16-bit or float pixels; grey, BGR or BGRA.
ImageView image_view(const cv::Mat& pixels, float white_level = 0);

/// An empty matrix is no mask.
MaskView mask_view(const cv::Mat& mask);

/// The matrix's rows, packed, in memory of the device.
Buffer copy_to(const cv::Mat& pixels, Device device, Memory memory = Memory::device);

/// An image or mask view, moved onto the `copy_to` of its pixels.
template <class View>
View relocated(View view, const Buffer& copy) {
  view.data = copy.as<std::uint8_t>();
  view.pitch = 0;
  view.memory = copy.memory();
  return view;
}

}  // namespace cudasift::demo
