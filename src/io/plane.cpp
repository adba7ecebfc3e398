#include "io/plane.hpp"

#include <algorithm>
#include <cstring>
#include <string>

#include "io/orientation.hpp"

namespace cudasift::io {
namespace {

template <class Sample>
void turn(const Plane& stored, int orientation, const Plane& shown) {
  const auto offset = [&](int x, int y) {
    const Pixel pixel = stored_pixel(orientation, {x, y}, stored.width, stored.height);
    return std::ptrdiff_t{pixel.y} * stored.width + pixel.x;
  };
  const std::ptrdiff_t step = offset(1, 0) - offset(0, 0);
  // A quarter turn walks down the stored columns, so it takes no more rows than stay in the cache.
  const int span = swaps_sides(orientation) ? 64 : shown.width;
  for (int left = 0; left < shown.width; left += span) {
    const int count = std::min(span, shown.width - left);
    for (int y = 0; y < shown.height; ++y) {
      const Sample* from = stored.row<Sample>(0) + offset(left, y);
      Sample* to = shown.row<Sample>(y) + left;
      for (int x = 0; x < count; ++x) to[x] = from[x * step];
    }
  }
}

}  // namespace

Error too_large() {
  return Error{"the image is too large; the limits are " + std::to_string(kMaxImageSide) +
               " pixels a side and " + std::to_string(kMaxImagePixels) + " in all"};
}

void require_size(std::int64_t width, std::int64_t height) {
  if (width <= 0 || height <= 0) throw Error("the image is damaged: it has no pixels");
  if (std::max(width, height) > kMaxImageSide || width * height > kMaxImagePixels) {
    throw too_large();
  }
}

Plane::Plane(std::int64_t columns, std::int64_t rows, Depth sample_depth)
    : width(static_cast<int>(columns)), height(static_cast<int>(rows)), depth(sample_depth) {
  require_size(columns, rows);
  const std::size_t sample_bytes = with_sample_type(depth, [](auto zero) { return sizeof zero; });
  bytes = Image::Storage(new std::uint8_t[size() * sample_bytes]);
}

Plane opaque_like(const Plane& other) {
  Plane plane(other.width, other.height);
  std::fill_n(plane.row(0), plane.size(), 255);
  return plane;
}

bool has_zero(const Plane& alpha) { return std::memchr(alpha.row(0), 0, alpha.size()) != nullptr; }

Plane turned(Plane stored, int orientation) {
  if (!stored || orientation == 1) return stored;
  Plane shown = swaps_sides(orientation) ? Plane(stored.height, stored.width, stored.depth)
                                         : Plane(stored.width, stored.height, stored.depth);
  with_sample_type(stored.depth,
                   [&](auto zero) { turn<decltype(zero)>(stored, orientation, shown); });
  return shown;
}

}  // namespace cudasift::io
