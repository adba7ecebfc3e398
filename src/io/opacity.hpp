#pragma once

#include <cstdint>
#include <type_traits>

namespace cudasift::io {

/// An alpha of `bits` bits in 8. It rounds up, so that only the wholly transparent becomes 0.
template <class Sample>
constexpr std::uint8_t opacity(Sample alpha, int bits = 8 * sizeof(Sample)) {
  if (!(alpha > 0)) return 0;
  if constexpr (std::is_floating_point_v<Sample>) {
    return alpha < 1 ? 1 + static_cast<int>(254 * alpha) : 255;
  } else {
    if (bits == 8) return alpha;
    const std::uint64_t opaque = (std::uint64_t{1} << (bits - std::is_signed_v<Sample>)) - 1;
    return (std::uint64_t{255} * alpha + opaque - 1) / opaque;
  }
}

}  // namespace cudasift::io
