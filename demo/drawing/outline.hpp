#pragma once

// Where a homography takes an image's outline.

#include <array>
#include <filesystem>

#include <opencv2/core.hpp>

namespace cudasift::demo {

/// The centres of the corner pixels, clockwise from the first.
std::array<cv::Point2d, 4> corners(cv::Size size);

cv::Point2d transfer(const cv::Matx33d& b_from_a, cv::Point2d in_a);

/// The mean distance between where the two matrices take the corners.
double corner_error(const cv::Matx33d& b_from_a, const cv::Matx33d& truth, cv::Size size);

/// Nine numbers, row by row, or the first matrix in an OpenCV XML, YAML or JSON file. Throws
/// FileError.
cv::Matx33d read_homography(const std::filesystem::path& path);

}  // namespace cudasift::demo
