#include "bench/views.hpp"

namespace cudasift::demo {

Buffer copy_to(const cv::Mat& pixels, Device device, Memory memory) {
  if (pixels.empty()) return {};
  const cv::Mat packed = pixels.clone();
  Buffer copy(packed.total() * packed.elemSize(), device, memory);
  copy.write(packed.data, copy.size());
  return copy;
}

}  // namespace cudasift::demo
