#include "extract/sift/levels.hpp"

#include <algorithm>
#include <array>
#include <functional>

namespace cudasift::sift {

Levels levels_on_host(const ImageView& image) {
  if (!needs_levels(image)) return {image.black_level, image.white_level};
  return with_pixel_reader(image, [&](auto reader) {
    using Reader = decltype(reader);
    using Value = Reader::Value;
    std::array<Value, kProbeGroups> lows{};
    std::array<Value, kProbeGroups> highs{};
    for (int group = 0; group < kProbeGroups; ++group) {
      const ValueRange<Value> range = probe_group(reader, image.width, image.height, group);
      lows[group] = range.low;
      highs[group] = range.high;
    }
    std::nth_element(lows.begin(), lows.begin() + kIgnoredGroups, lows.end());
    std::nth_element(highs.begin(), highs.begin() + kIgnoredGroups, highs.end(), std::greater());
    const auto [black, white] = choose_levels<typename Reader::Sample, Value>(
        {lows[kIgnoredGroups], highs[kIgnoredGroups]}, image.black_level);
    return Levels{black, white};
  });
}

}  // namespace cudasift::sift
