#include "io/holes.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <type_traits>

namespace cudasift::io {
namespace {

// It has no early exit, so that the compiler vectorises it.
bool is_finite(const float* values, int count) {
  int faults = 0;
  for (int i = 0; i < count; ++i) faults += !(std::fabs(values[i]) <= FLT_MAX);
  return faults == 0;
}

// Single precision is exact enough for the short types, and faster.
template <class Sample>
using Real = std::conditional_t<sizeof(Sample) <= 2, float, double>;

template <class Sample>
Sample nearest(Real<Sample> value) {
  if constexpr (std::is_integral_v<Sample>) value += std::copysign(Real<Sample>{0.5}, value);
  return static_cast<Sample>(value);
}

// Half the size: each pixel is the mean of those of its four that are known, or a hole.
template <class Sample>
Picture halved(const Picture& fine) {
  Plane grey((fine.grey.width + 1) / 2, (fine.grey.height + 1) / 2, fine.grey.depth);
  Plane alpha(grey.width, grey.height);
  const int last_column = fine.grey.width - 1;
  for (int y = 0; y < grey.height; ++y) {
    const int below = std::min(2 * y + 1, fine.grey.height - 1);
    const std::array values{fine.grey.row<Sample>(2 * y), fine.grey.row<Sample>(below)};
    const std::array opacities{fine.alpha.row(2 * y), fine.alpha.row(below)};
    for (int x = 0; x < grey.width; ++x) {
      Real<Sample> sum = 0;
      int known = 0;
      for (int row = 0; row < 2; ++row) {
        for (const int column : {2 * x, std::min(2 * x + 1, last_column)}) {
          if (opacities[row][column] == 0) continue;
          sum += values[row][column];
          ++known;
        }
      }
      grey.row<Sample>(y)[x] = nearest<Sample>(sum / std::max(known, 1));
      alpha.row(y)[x] = known;
    }
  }
  return {std::move(grey), std::move(alpha)};
}

// The pull-push method: halves the picture until no hole is left, then interpolates each level's
// holes from the level above. The further a pixel is from the data, the wider the mean it gets.
template <class Sample>
void fill(Picture& fine) {
  if (!has_zero(fine.alpha)) return;
  Picture coarse = halved<Sample>(fine);
  if (coarse.grey.size() > 1) fill<Sample>(coarse);
  const auto blend = [](Real<Sample> near, Real<Sample> far) { return (3 * near + far) / 4; };
  const auto second_nearest = [](int fine_index, int coarse_count) {
    return std::clamp(fine_index / 2 + (fine_index % 2 == 0 ? -1 : 1), 0, coarse_count - 1);
  };
  for (int y = 0; y < fine.grey.height; ++y) {
    const Sample* near = coarse.grey.row<Sample>(y / 2);
    const Sample* far = coarse.grey.row<Sample>(second_nearest(y, coarse.grey.height));
    const auto column = [&](int x) { return blend(near[x], far[x]); };
    const std::uint8_t* alpha = fine.alpha.row(y);
    Sample* grey = fine.grey.row<Sample>(y);
    for (int x = 0, width = fine.grey.width; x < width; ++x) {
      if (alpha[x] != 0) continue;
      grey[x] = nearest<Sample>(blend(column(x / 2), column(second_nearest(x, (width + 1) / 2))));
    }
  }
}

template <class Sample>
Plane mask_of(const Picture& picture) {
  const std::size_t size = picture.grey.size();
  const Sample* grey = picture.grey.row<Sample>(0);
  const std::uint8_t* alpha = picture.alpha.row(0);
  const auto is_opaque = [&](std::size_t i) { return alpha == nullptr || alpha[i] != 0; };
  double brightest = 0;
  for (std::size_t i = 0; i < size; ++i) {
    if (is_opaque(i)) brightest = std::max(brightest, std::fabs(grey[i] * 1.0));
  }
  // A shape that is drawn in the alpha channel alone may have any colour, black too.
  const bool in_alpha_alone = alpha != nullptr && brightest == 0;
  // Lossy compression leaves ripples in the black beside each edge.
  const double black = picture.lossy ? brightest / 2 : 0;
  Plane mask(picture.grey.width, picture.grey.height);
  for (std::size_t i = 0; i < size; ++i) {
    mask.bytes[i] = is_opaque(i) && (in_alpha_alone || std::fabs(grey[i] * 1.0) > black) ? 255 : 0;
  }
  return mask;
}

}  // namespace

void find_holes(Picture& picture) {
  for (int y = 0; picture.grey.depth == Depth::f32 && y < picture.grey.height; ++y) {
    const float* grey = picture.grey.row<float>(y);
    if (is_finite(grey, picture.grey.width)) continue;
    if (!picture.alpha) picture.alpha = opaque_like(picture.grey);
    for (int x = 0; x < picture.grey.width; ++x) {
      if (!std::isfinite(grey[x])) picture.alpha.row(y)[x] = 0;
    }
  }
  if (picture.alpha && !has_zero(picture.alpha)) picture.alpha = {};
}

void fill_holes(Picture& picture) {
  if (!picture.alpha) return;
  with_sample_type(picture.grey.depth, [&](auto zero) { fill<decltype(zero)>(picture); });
}

Plane to_mask(const Picture& picture) {
  return with_sample_type(picture.grey.depth,
                          [&](auto zero) { return mask_of<decltype(zero)>(picture); });
}

}  // namespace cudasift::io
