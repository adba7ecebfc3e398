#include "extract/job.hpp"

#include <cmath>
#include <cstdint>

#include "base/require.hpp"
#include "extract/sift/grey.hpp"

namespace cudasift {
namespace {

std::size_t checked_pitch(std::size_t pitch, std::size_t row_bytes, const char* argument) {
  // Far above any real pitch; a negative stride lands here.
  constexpr std::size_t kMaxPitch = INT32_MAX;
  if (pitch == 0) return row_bytes;
  require(pitch >= row_bytes && pitch <= kMaxPitch, argument, ".pitch is ", pitch,
          "; it must be at least a row's ", row_bytes, " bytes, and at most ", kMaxPitch);
  return pitch;
}

float checked_white_level(const ImageView& image) {
  if (image.white_level == 0) {
    require(
        image.depth != Depth::f32,
        "image.white_level is 0; a float image must state the value of white, such as 1 or 255");
    return image.depth == Depth::u8 ? UINT8_MAX : UINT16_MAX;
  }
  require(std::isnormal(image.white_level) && image.white_level > 0, "image.white_level is ",
          image.white_level, "; it must be finite and above 0");
  return image.white_level;
}

}  // namespace

sift::Plan make_plan(const Options& options, int width, int height) {
  require(width >= 1 && width <= kMaxImageSide, "width is ", width, "; it must be 1 to ",
          kMaxImageSide);
  require(height >= 1 && height <= kMaxImageSide, "height is ", height, "; it must be 1 to ",
          kMaxImageSide);
  require(std::int64_t{width} * height <= kMaxImagePixels, "width x height is ", width, "x", height,
          "; the limit is ", kMaxImagePixels, " pixels");
  return {options, width, height};
}

Job make_job(const Options& options, ImageView image, MaskView mask, bool with_descriptors) {
  const sift::Plan plan = make_plan(options, image.width, image.height);
  require(image.data != nullptr, "image.data is null");
  require(image.depth >= Depth::u8 && image.depth <= Depth::f32, "image.depth is ",
          static_cast<int>(image.depth), "; it must be u8, u16 or f32");
  require(image.channels >= Channels::grey && image.channels <= Channels::rgba,
          "image.channels is ", static_cast<int>(image.channels),
          "; it must be grey, bgr, rgb, bgra or rgba");
  image.pitch = checked_pitch(image.pitch, sift::row_bytes(image), "image");
  image.white_level = checked_white_level(image);

  if (mask.data != nullptr || mask.width != 0 || mask.height != 0) {
    require(mask.data != nullptr, "mask.data is null");
    require(mask.width == image.width && mask.height == image.height, "mask is ", mask.width, "x",
            mask.height, "; the image is ", image.width, "x", image.height);
    mask.pitch = checked_pitch(mask.pitch, mask.width, "mask");
  }
  return {plan, image, mask, with_descriptors};
}

}  // namespace cudasift
