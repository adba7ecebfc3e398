#include "common/views.hpp"

#include <map>

namespace cudasift::demo {

ImageView image_view(const cv::Mat& pixels, float white_level) {
  static const std::map<int, Depth> kDepths{
      {CV_8U, Depth::u8}, {CV_16U, Depth::u16}, {CV_32F, Depth::f32}};
  static const std::map<int, Channels> kChannels{
      {1, Channels::grey}, {3, Channels::bgr}, {4, Channels::bgra}};
  return {pixels.data,
          pixels.cols,
          pixels.rows,
          pixels.step,
          kDepths.at(pixels.depth()),
          kChannels.at(pixels.channels()),
          white_level};
}

MaskView mask_view(const cv::Mat& mask) {
  if (mask.empty()) return {};
  return {mask.data, mask.cols, mask.rows, mask.step};
}

Buffer copy_to(const cv::Mat& pixels, Device device, Memory memory) {
  if (pixels.empty()) return {};
  const cv::Mat packed = pixels.clone();
  Buffer copy(packed.total() * packed.elemSize(), device, memory);
  copy.write(packed.data, copy.size());
  return copy;
}

}  // namespace cudasift::demo
