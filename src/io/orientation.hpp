#pragma once

// EXIF's eight orientations, for host and device. Any other value counts as upright.

#include "base/host_device.hpp"

namespace cudasift::io {

struct Pixel {
  int x;
  int y;
};

/// Whether the picture as shown has the stored one's width for its height.
CUDASIFT_HD constexpr bool swaps_sides(int orientation) {
  return orientation >= 5 && orientation <= 8;
}

/// The orientation that undoes this one. Only the quarter turns do not undo themselves.
CUDASIFT_HD constexpr int inverse_orientation(int orientation) {
  return orientation == 6 ? 8 : orientation == 8 ? 6 : orientation;
}

/// Where a pixel of the picture as shown lies in the stored one.
CUDASIFT_HD constexpr Pixel stored_pixel(int orientation, Pixel shown, int stored_width,
                                         int stored_height) {
  const Pixel along = swaps_sides(orientation) ? Pixel{shown.y, shown.x} : shown;
  const bool from_right =
      orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool from_bottom =
      orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  return {from_right ? stored_width - 1 - along.x : along.x,
          from_bottom ? stored_height - 1 - along.y : along.y};
}

}  // namespace cudasift::io
