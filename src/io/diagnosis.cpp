#include "io/diagnosis.hpp"

#include <algorithm>
#include <cmath>

#include "base/depth.hpp"
#include "base/require.hpp"

namespace cudasift::io {

std::string why_no_features(const ImageView& image, const MaskView& mask) {
  constexpr int kLeastUsefulSide = 16;
  constexpr double kLeastUsefulContrast = 0.25;
  if (std::min(image.width, image.height) < kLeastUsefulSide) {
    return concat("the image is only ", image.width, "x", image.height);
  }
  double low = INFINITY;
  double high = -INFINITY;
  const std::size_t pixels = std::size_t{1} * image.width * image.height;
  std::size_t kept = 0;
  with_sample_type(image.depth, [&](auto zero) {
    for (std::size_t i = 0; i < pixels; ++i) {
      if (mask.data != nullptr && mask.data[i] == 0) continue;
      const double value = static_cast<const decltype(zero)*>(image.data)[i];
      low = std::min(low, value);
      high = std::max(high, value);
      ++kept;
    }
  });
  if (kept == 0) return "the mask or the file's holes hide all of it";
  if (low == high)
    return concat(kept < pixels ? "every unmasked pixel is " : "every pixel is ", low);
  const auto [black, white] = image_levels(image);
  if (high - low < kLeastUsefulContrast * (white - black)) {
    return concat("its values run only from ", low, " to ", high, ", where black is ", black,
                  " and white ", white);
  }
  if (2 * kept < pixels)
    return concat("the mask or the file's holes hide ", 100 - 100 * kept / pixels, "% of it");
  return "no detail passes the thresholds of contrast and edges";
}

}  // namespace cudasift::io
