#include "extract/job.hpp"

#include <cmath>
#include <cstdint>

#include "base/require.hpp"
#include "extract/sift/levels.hpp"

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

// Fills in the pitch, and the white level unless that follows from the pixels.
ImageView checked_image(ImageView image) {
  require(image.data != nullptr, "image.data is null");
  require(image.depth >= kDepths.front() && image.depth <= kDepths.back(), "image.depth is ",
          static_cast<int>(image.depth), "; it must be u8, u16, f32, i16, i32 or u32");
  require(image.channels >= Channels::grey && image.channels <= Channels::rgba,
          "image.channels is ", static_cast<int>(image.channels),
          "; it must be grey, bgr, rgb, bgra or rgba");
  image.pitch = checked_pitch(image.pitch, sift::row_bytes(image), "image");
  require(std::isfinite(image.black_level), "image.black_level is ", image.black_level,
          "; it must be finite");
  if (image.white_level == 0 && image.depth == Depth::u8) image.white_level = UINT8_MAX;
  require(sift::needs_levels(image) ||
              (std::isnormal(image.white_level) && image.white_level > image.black_level),
          "image.white_level is ", image.white_level,
          "; it must be finite and above the black level of ", image.black_level);
  return image;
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
  image = checked_image(image);

  if (mask.data != nullptr || mask.width != 0 || mask.height != 0) {
    require(mask.data != nullptr, "mask.data is null");
    require(mask.width == image.width && mask.height == image.height, "mask is ", mask.width, "x",
            mask.height, "; the image is ", image.width, "x", image.height);
    mask.pitch = checked_pitch(mask.pitch, mask.width, "mask");
  }
  return {plan, image, mask, with_descriptors};
}

Levels image_levels(const ImageView& image) {
  require(image.memory != Memory::device, "image is in device memory, which the CPU cannot use");
  return sift::levels_on_host(make_job({}, image).image);
}

}  // namespace cudasift
