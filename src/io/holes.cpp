#include "io/holes.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <type_traits>

namespace cudasift::io {
namespace {

bool has_zero(const Plane& plane) { return std::memchr(plane.row(0), 0, plane.size()) != nullptr; }

template <class Sample>
Sample nearest(double value) {
  return static_cast<Sample>(std::is_integral_v<Sample> ? std::floor(value + 0.5) : value);
}

// Half the size: each pixel is the mean of those of its four that are known, or a hole.
template <class Sample>
Picture halved(const Picture& fine) {
  Plane grey((fine.grey.width + 1) / 2, (fine.grey.height + 1) / 2, fine.grey.depth);
  Plane alpha(grey.width, grey.height);
  for (int y = 0; y < grey.height; ++y) {
    for (int x = 0; x < grey.width; ++x) {
      double sum = 0;
      int known = 0;
      for (const int v : {2 * y, std::min(2 * y + 1, fine.grey.height - 1)}) {
        for (const int u : {2 * x, std::min(2 * x + 1, fine.grey.width - 1)}) {
          if (fine.alpha.row(v)[u] == 0) continue;
          sum += fine.grey.row<Sample>(v)[u];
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
  const auto second_nearest = [](int fine_index, int coarse_count) {
    return std::clamp(fine_index / 2 + (fine_index % 2 == 0 ? -1 : 1), 0, coarse_count - 1);
  };
  for (int y = 0; y < fine.grey.height; ++y) {
    const Sample* near = coarse.grey.row<Sample>(y / 2);
    const Sample* far = coarse.grey.row<Sample>(second_nearest(y, coarse.grey.height));
    const auto column = [&](int x) { return 0.75 * near[x] + 0.25 * far[x]; };
    for (int x = 0; x < fine.grey.width; ++x) {
      if (fine.alpha.row(y)[x] != 0) continue;
      fine.grey.row<Sample>(y)[x] = nearest<Sample>(
          0.75 * column(x / 2) + 0.25 * column(second_nearest(x, coarse.grey.width)));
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
  if (picture.grey.depth == Depth::f32) {
    const float* grey = picture.grey.row<float>(0);
    for (std::size_t i = 0, size = picture.grey.size(); i < size; ++i) {
      if (std::isfinite(grey[i])) continue;
      if (!picture.alpha) picture.alpha = uniform_like(picture.grey, 255);
      picture.alpha.bytes[i] = 0;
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
