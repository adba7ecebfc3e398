#pragma once

// Copies of OpenCV's matrices in a device's memory, and views of them.

#include <cudasift/opencv.hpp>

namespace cudasift::demo {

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
