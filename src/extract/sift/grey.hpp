#pragma once

// From the caller's pixels to grey with white at 255.

#include <cfloat>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <cudasift/image.hpp>

#include "base/depth.hpp"
#include "base/fast_math.hpp"
#include "base/luma.hpp"

namespace cudasift::sift {

inline constexpr float kWhite = 255;

CUDASIFT_HD constexpr int channel_count(Channels channels) {
  if (channels == Channels::grey) return 1;
  return channels == Channels::bgr || channels == Channels::rgb ? 3 : 4;
}

inline std::size_t row_bytes(const ImageView& image) {
  return sample_bytes(image.depth) * channel_count(image.channels) * image.width;
}

/// Takes an image's values to grey. `Value` is a float, or a double where that would round them.
template <class Value>
struct Exposure {
  CUDASIFT_HD Exposure(Value black_level, Value white_level)
      : black(black_level), gain(kWhite / static_cast<float>(white_level - black_level)) {}

  CUDASIFT_HD float operator()(Value value) const {
    const float grey = gain * static_cast<float>(value - black);
    // NaN and infinity read as black, and the rest stays where its gradients fit a half.
    constexpr float kLimit = 64 * kWhite;
    return std::fabs(grey) <= FLT_MAX ? clamp(grey, -kLimit, kLimit) : 0;
  }

  Value black;
  float gain;
};

/// Reads the brightness of pixels of one type. The image's pitch must be filled in.
template <class SampleType, int ChannelCount>
class PixelReader {
 public:
  using Sample = SampleType;
  using Value =
      std::conditional_t<std::is_integral_v<Sample> && sizeof(Sample) == 4, double, float>;

  CUDASIFT_HD explicit PixelReader(const ImageView& image)
      : data_(static_cast<const std::byte*>(image.data)),
        pitch_(image.pitch),
        blue_first_(image.channels == Channels::bgr || image.channels == Channels::bgra) {}

  CUDASIFT_HD Value operator()(int x, int y) const {
    const std::byte* pixel = data_ + y * pitch_ + x * sizeof(Sample) * ChannelCount;
    const Sample first = sample(pixel, 0);
    if constexpr (ChannelCount == 1) {
      return first;
    } else {
      const Sample third = sample(pixel, 2);
      return luma<15>(blue_first_ ? third : first, sample(pixel, 1), blue_first_ ? first : third);
    }
  }

 private:
  // memcpy, as the address may be unaligned.
  CUDASIFT_HD static Sample sample(const std::byte* pixel, int channel) {
    Sample value;
    memcpy(&value, pixel + channel * sizeof(Sample), sizeof value);
    return value;
  }

  const std::byte* data_;
  std::size_t pitch_;
  bool blue_first_;
};

/// Calls `body` with the PixelReader for the image's type.
template <class Body>
CUDASIFT_HD auto with_pixel_reader(const ImageView& image, Body body) {
  return with_sample_type(image.depth, [&](auto sample) {
    using Sample = decltype(sample);
    const int channels = channel_count(image.channels);
    if (channels == 1) return body(PixelReader<Sample, 1>(image));
    if (channels == 3) return body(PixelReader<Sample, 3>(image));
    return body(PixelReader<Sample, 4>(image));
  });
}

}  // namespace cudasift::sift
