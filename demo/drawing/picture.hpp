#pragma once

#include <filesystem>

#include <cudasift/opencv.hpp>

namespace cudasift::demo {

/// A matrix that borrows an image's pixels. OpenCV has no unsigned 32-bit type, so those become a
/// copy in floats.
cv::Mat as_matrix(const ImageView& image);

/// In the range that the image is extracted with: what OpenCV's SIFT and drawing take.
cv::Mat to_8_bit(const ImageView& image);

/// Throws FileError unless the path's extension names a format that can be written.
void require_picture_name(const std::filesystem::path& path);

/// Encodes by the path's extension. The file is whole or absent. Throws FileError.
void write_picture(const std::filesystem::path& path, const cv::Mat& picture);

/// Writes the image in colour, with a circle of each keypoint's size and a spoke along its angle.
void draw_keypoints(const ImageView& image, const Features& features,
                    const std::filesystem::path& file);

}  // namespace cudasift::demo
