#pragma once

#include <string>

#include <cudasift/image.hpp>

namespace cudasift::io {

/// The likely reason that this image has no features under this mask. Both are as an Image gives
/// them: grey, packed, and in host memory.
std::string why_no_features(const ImageView& image, const MaskView& mask);

}  // namespace cudasift::io
