#include <cudasift/image_file.hpp>

#include "base/require.hpp"
#include "io/pixel_request.hpp"

namespace cudasift {

ImageView Image::view(float white_level, float black_level) const noexcept {
  return io::with_levels({pixels_.get(), width_, height_, 0, depth_}, white_level, black_level);
}

MaskView Image::mask_with(const MaskView& mask) {
  if (!mask_) return mask;
  if (mask.data == nullptr) return mask_view();
  require(mask.memory != Memory::device, "the mask of a file with holes must be in host memory");
  require(mask.width == width_ && mask.height == height_, "mask is ", mask.width, "x", mask.height,
          "; the image is ", width_, "x", height_);
  for (std::ptrdiff_t y = 0; y < height_; ++y) {
    const std::uint8_t* given = mask.data + y * (mask.pitch != 0 ? mask.pitch : width_);
    std::uint8_t* own = &mask_[y * width_];
    for (int x = 0; x < width_; ++x) own[x] = given[x] != 0 ? own[x] : 0;
  }
  return mask_view();
}

}  // namespace cudasift
