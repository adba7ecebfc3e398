#pragma once

// Black and white for deep pixels that come with no levels, from a fixed set of probes.
//
// A probe is the median of three pixels on a diagonal, so a hot pixel or a dead row or column never
// counts. The probes form groups that each cover the whole image. The range runs from the groups'
// lowest values to their highest, less a few at each end for clusters of faulty pixels. Only
// comparisons choose it, so every device finds the same levels.

#include <cmath>
#include <limits>

#include "extract/sift/grey.hpp"

namespace cudasift::sift {

inline constexpr int kProbeGroups = 512;
inline constexpr int kProbesPerGroup = 16;
/// The groups whose extreme is ignored at each end: about a thousandth of the probes.
inline constexpr int kIgnoredGroups = 8;

/// Whether a checked image's levels are still to be found.
inline bool needs_levels(const ImageView& image) { return image.white_level == 0; }

/// Empty, with `low` above `high`, until it has seen a value.
template <class Value>
struct ValueRange {
  Value low = INFINITY;
  Value high = -INFINITY;
};

template <class Reader>
CUDASIFT_HD auto probe_group(const Reader& reader, int width, int height, int group) {
  using Value = Reader::Value;
  // 2^32 over the plastic number and over its square. Their multiples cover a rectangle evenly, and
  // fall in step with no pattern (Roberts' R2 sequence).
  constexpr std::uint32_t kStepX = 0xC13FA9A9;
  constexpr std::uint32_t kStepY = 0x91E10DA5;
  const auto next = [](int place, int size) { return place + 1 < size ? place + 1 : 0; };
  ValueRange<Value> range;
  for (int i = 0; i < kProbesPerGroup; ++i) {
    const std::uint32_t probe = group * kProbesPerGroup + i;
    int x = static_cast<int>(std::uint64_t{probe * kStepX} * width >> 32);
    int y = static_cast<int>(std::uint64_t{probe * kStepY} * height >> 32);
    const Value a = reader(x, y);
    const Value b = reader(x = next(x, width), y = next(y, height));
    const Value c = reader(next(x, width), next(y, height));
    const Value median = std::fmax(std::fmin(a, b), std::fmin(std::fmax(a, b), c));
    if (!(std::fabs(a) <= FLT_MAX && std::fabs(b) <= FLT_MAX && std::fabs(c) <= FLT_MAX)) continue;
    range = {std::fmin(range.low, median), std::fmax(range.high, median)};
  }
  return range;
}

/// Black and white for an image with this robust range, and the caller's black level, if not 0.
template <class Sample, class Value>
CUDASIFT_HD ValueRange<Value> choose_levels(ValueRange<Value> found, Value given_black) {
  constexpr Value kFull16Bits = UINT16_MAX;
  const bool fills_its_scale =
      std::is_same_v<Sample, std::uint16_t> && found.high - found.low >= kFull16Bits / 4;
  const Value black = given_black != 0 || fills_its_scale ? given_black : found.low;
  if (!fills_its_scale && found.high > black) return {black, found.high};
  // An image that is flat at nearly every probe tells nothing of its scale, so its type's is taken.
  return {given_black, std::is_floating_point_v<Sample> ? 1 : kFull16Bits};
}

/// The levels of a checked image in host memory.
Levels levels_on_host(const ImageView& image);

}  // namespace cudasift::sift
