#pragma once

#include <cstddef>
#include <cstdint>

#include <cudasift/image_file.hpp>

#include "base/depth.hpp"

namespace cudasift::io {

Error too_large();

/// Throws if the size is empty or past the limits.
void require_size(std::int64_t width, std::int64_t height);

/// One channel in packed rows.
struct Plane {
  Plane() = default;
  /// Checks the size, and leaves the samples uninitialised.
  Plane(std::int64_t columns, std::int64_t rows, Depth sample_depth = Depth::u8);

  explicit operator bool() const { return bytes != nullptr; }
  std::size_t size() const { return std::size_t{1} * width * height; }
  template <class Sample = std::uint8_t>
  Sample* row(int y) const {
    return reinterpret_cast<Sample*>(bytes.get()) + std::ptrdiff_t{y} * width;
  }

  int width = 0;
  int height = 0;
  Depth depth = Depth::u8;
  Image::Storage bytes;
};

/// An alpha with no holes, the size of `other`.
Plane opaque_like(const Plane& other);
bool has_zero(const Plane& alpha);

/// The stored plane as it is shown under an EXIF orientation.
Plane turned(Plane stored, int orientation);

}  // namespace cudasift::io
