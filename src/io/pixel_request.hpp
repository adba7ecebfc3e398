#pragma once

// From a request for a file to the request for its pixels.

#include <cudasift/file_dispatcher.hpp>

namespace cudasift::io {

/// Levels are given for a whole folder, whose 8-bit files pass over those meant for deeper ones.
inline ImageView with_levels(ImageView image, float white_level, float black_level) {
  const bool is_for_deeper_files = white_level > UINT8_MAX || black_level >= UINT8_MAX;
  if (image.depth == Depth::u8 && is_for_deeper_files) return image;
  image.white_level = white_level;
  image.black_level = black_level;
  return image;
}

/// `decoded` is the request's picture, and must outlive the result.
inline Request pixel_request(const FileRequest& request, Image& decoded) {
  return {decoded.view(request.white_level, request.black_level), decoded.mask_with(request.mask),
          nullptr, request.detect_only};
}

}  // namespace cudasift::io
