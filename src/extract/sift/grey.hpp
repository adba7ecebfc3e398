#pragma once

// From the caller's pixels to grey with white at 255.

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <cudasift/image.hpp>

#include "base/fast_math.hpp"

namespace cudasift::sift {

inline constexpr float kWhite = 255;

CUDASIFT_HD constexpr int channel_count(Channels channels) {
  if (channels == Channels::grey) return 1;
  return channels == Channels::bgr || channels == Channels::rgb ? 3 : 4;
}

inline std::size_t row_bytes(const ImageView& image) {
  const std::size_t sample = image.depth == Depth::u8 ? 1 : image.depth == Depth::u16 ? 2 : 4;
  return sample * channel_count(image.channels) * image.width;
}

/// Reads pixels of one type. The image's pitch and white level must be filled in.
template <class Sample, int ChannelCount>
class GreyReader {
 public:
  explicit GreyReader(const ImageView& image)
      : data_(static_cast<const std::byte*>(image.data)),
        pitch_(image.pitch),
        gain_(kWhite / image.white_level),
        blue_first_(image.channels == Channels::bgr || image.channels == Channels::bgra) {}

  CUDASIFT_HD float operator()(int x, int y) const {
    const std::byte* pixel = data_ + y * pitch_ + x * sizeof(Sample) * ChannelCount;
    float grey = 0;
    if constexpr (ChannelCount == 1) {
      grey = gain_ * sample(pixel, 0);
    } else {
      const Sample first = sample(pixel, 0);
      const Sample third = sample(pixel, 2);
      grey = gain_ * luma(blue_first_ ? third : first, sample(pixel, 1),  //
                          blue_first_ ? first : third);
    }
    // NaN and infinity read as black, and the rest stays where its gradients fit a half.
    constexpr float kLimit = 64 * kWhite;
    return std::fabs(grey) <= FLT_MAX ? clamp(grey, -kLimit, kLimit) : 0;
  }

 private:
  // memcpy, as the address may be unaligned.
  CUDASIFT_HD static Sample sample(const std::byte* pixel, int channel) {
    Sample value;
    memcpy(&value, pixel + channel * sizeof(Sample), sizeof value);
    return value;
  }

  // Rec. 601. Integer images round it in 15-bit fixed point, as cv::cvtColor does.
  CUDASIFT_HD static float luma(Sample red, Sample green, Sample blue) {
    if constexpr (std::is_integral_v<Sample>) {
      return static_cast<float>((9798 * red + 19235 * green + 3735 * blue + (1 << 14)) >> 15);
    } else {
      return 0.299F * red + 0.587F * green + 0.114F * blue;
    }
  }

  const std::byte* data_;
  std::size_t pitch_;
  float gain_;
  bool blue_first_;
};

/// Calls `body` with the GreyReader for the image's type.
template <class Body>
void with_grey_reader(const ImageView& image, Body body) {
  const auto with_sample = [&](auto sample) {
    using Sample = decltype(sample);
    const int channels = channel_count(image.channels);
    if (channels == 1) return body(GreyReader<Sample, 1>(image));
    if (channels == 3) return body(GreyReader<Sample, 3>(image));
    return body(GreyReader<Sample, 4>(image));
  };
  if (image.depth == Depth::u8) return with_sample(std::uint8_t());
  if (image.depth == Depth::u16) return with_sample(std::uint16_t());
  return with_sample(float());
}

}  // namespace cudasift::sift
