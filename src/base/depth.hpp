#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include <cudasift/image.hpp>

#include "base/host_device.hpp"

namespace cudasift {

inline constexpr std::array kDepths{Depth::u8,  Depth::u16, Depth::f32,
                                    Depth::i16, Depth::i32, Depth::u32};

/// Calls `body` with a zero of the depth's type.
template <class Body>
CUDASIFT_HD auto with_sample_type(Depth depth, Body body) {
  if (depth == Depth::u8) return body(std::uint8_t());
  if (depth == Depth::u16) return body(std::uint16_t());
  if (depth == Depth::i16) return body(std::int16_t());
  if (depth == Depth::u32) return body(std::uint32_t());
  if (depth == Depth::i32) return body(std::int32_t());
  return body(float());
}

inline std::size_t sample_bytes(Depth depth) {
  return with_sample_type(depth, [](auto sample) { return sizeof sample; });
}

inline const char* depth_name(Depth depth) {
  constexpr std::array kNames{"u8", "u16", "f32", "i16", "i32", "u32"};
  const auto index = static_cast<std::size_t>(depth);
  return index < kNames.size() ? kNames[index] : "unknown";
}

}  // namespace cudasift
