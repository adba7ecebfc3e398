#pragma once

#include <cstdint>
#include <type_traits>

namespace cudasift::io {

/// Rec. 601. Integers round it in fixed point, with as many bits as cv::imread has for the format.
template <int FractionBits = 14, class Sample>
constexpr Sample luma(Sample red, Sample green, Sample blue) {
  if constexpr (std::is_floating_point_v<Sample>) {
    return 0.299F * red + 0.587F * green + 0.114F * blue;
  } else {
    using Sum = std::conditional_t<sizeof(Sample) <= 2, std::int32_t, std::int64_t>;
    constexpr Sum kOne = 1 << FractionBits;
    constexpr Sum kRed = (299 * kOne + 500) / 1000;
    constexpr Sum kGreen = (587 * kOne + 500) / 1000;
    constexpr Sum kBlue = kOne - kRed - kGreen;
    return (kRed * red + kGreen * green + kBlue * blue + kOne / 2) >> FractionBits;
  }
}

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
