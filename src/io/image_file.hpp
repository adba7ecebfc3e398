#pragma once

// Image files. Every function throws FileError, and may run on any thread.

#include <filesystem>

#include <cudasift/opencv.hpp>

namespace cudasift::io {

struct Image {
  cv::Mat pixels;  ///< 8-bit, 16-bit or float.
  float white_level = 255;

  ImageView view() const { return image_view(pixels, white_level); }
  /// With white as 255: what OpenCV's SIFT and drawing take.
  cv::Mat to_8_bit() const;
};

/// Whether a picture is turned as its EXIF tag says.
enum class Turn { as_shown, as_stored };

/// The file in grey at its own depth. A `white_level` of 0 takes the
/// depth's largest value, and refuses a file for which that is unknown or plainly wrong.
Image read_image(const std::filesystem::path& path, float white_level = 0,
                 Turn turn = Turn::as_shown);

/// Non-zero where the file is not black. An empty path gives an empty mask.
cv::Mat read_mask(const std::filesystem::path& path);

/// Encodes by the path's extension. The file is whole or absent.
void write_picture(const std::filesystem::path& path, const cv::Mat& picture);

}  // namespace cudasift::io
