#pragma once

#include <cstddef>
#include <cstdint>

#include <cudasift/buffer.hpp>

namespace cudasift {

inline constexpr int kMaxImageSide = 1 << 20;
inline constexpr std::int64_t kMaxImagePixels = std::int64_t{1} << 30;

enum class Depth { u8, u16, f32, i16, i32, u32 };

/// The interleaved channels of a pixel. Colour becomes `cv::cvtColor`'s grey; alpha is ignored.
enum class Channels { grey, bgr, rgb, bgra, rgba };

/// The caller's pixels. Neither the pointer nor the pitch needs any alignment.
struct ImageView {
  const void* data = nullptr;
  int width = 0;
  int height = 0;
  std::size_t pitch = 0;  ///< Bytes from one row to the next; 0 for packed rows.
  Depth depth = Depth::u8;
  Channels channels = Channels::grey;
  /// The value of white. 0 means 255 for u8 and 65535 for u16; f32 must state it.
  float white_level = 0;
  /// The CPU refuses Memory::device. A GPU asks the driver where the pointer lives.
  Memory memory = Memory::host;
};

/// One byte a pixel, the size of the image. Features on a zero are dropped.
struct MaskView {
  const std::uint8_t* data = nullptr;  ///< Null, with no size, for no mask.
  int width = 0;
  int height = 0;
  std::size_t pitch = 0;  ///< Bytes from one row to the next; 0 for packed rows.
  Memory memory = Memory::host;
};

}  // namespace cudasift
