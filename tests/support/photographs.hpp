#pragma once

// The tests' images: from the folder that the variable CUDASIFT_DATA names or, without it, from
// Debian's opencv-doc. docs/development.md gives the folder's layout.

#include <filesystem>
#include <vector>

#include <opencv2/core.hpp>

namespace cudasift::test {

/// Whether CUDASIFT_DATA is set.
bool has_data_folder();
/// A path below CUDASIFT_DATA if that is set, and otherwise below opencv-doc's examples. Throws if
/// nothing is there.
std::filesystem::path data_file(const char* in_data_folder, const char* in_opencv_doc = "");

/// A file's pixels, as the library reads them.
cv::Mat read_grey(const std::filesystem::path& path);

/// The files on which parity is judged.
std::vector<std::filesystem::path> photograph_files();

/// A textured 480x320 photograph, 8-bit BGR.
cv::Mat colour_photograph();
/// The same in grey.
cv::Mat photograph();

/// Seeded 8-bit noise, blurred and stretched to full contrast: denser than any photograph.
cv::Mat blurred_noise(cv::Size size, int seed = 1, double sigma = 1);

/// 2x2 white dots every 4 pixels, and squares of 5 pixels: features that tie, almost one a pixel.
cv::Mat dot_grid();
cv::Mat checkerboard();

}  // namespace cudasift::test
