#pragma once

#include "io/decoder.hpp"

namespace cudasift::io {

/// Adds the pixels that are not finite to the holes. A picture with no hole loses its alpha.
void find_holes(Picture& picture);

/// Continues the surrounding pixels smoothly into each hole, so that its edge makes no features.
void fill_holes(Picture& picture);

/// 0 where the picture is black or has a hole, and 255 elsewhere.
Plane to_mask(const Picture& picture);

}  // namespace cudasift::io
