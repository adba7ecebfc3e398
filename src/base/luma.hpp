#pragma once

#include <cstdint>
#include <type_traits>

#include "base/host_device.hpp"

namespace cudasift {

/// Rec. 601. Integers round it in fixed point, with as many bits as OpenCV has for the job:
/// 15 in cv::cvtColor, and mostly 14 in cv::imread.
template <int FractionBits = 14, class Sample>
CUDASIFT_HD constexpr Sample luma(Sample red, Sample green, Sample blue) {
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

}  // namespace cudasift
