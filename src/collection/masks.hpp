#pragma once

#include <filesystem>

#include <opencv2/core/mat.hpp>

#include "collection/inputs.hpp"

namespace cudasift::collection {

/// What FileExtraction::masks names: nothing, one file for all images, or a folder with a file for
/// each.
class Masks {
 public:
  explicit Masks(std::filesystem::path path);

  /// In a folder, the mask of "day1/a.jpg" is "day1/a.jpg.png", "day1/a.png" or "day1/a.jpg".
  std::filesystem::path file_of(const Input& input) const;
  /// `file` is what `file_of` gave.
  cv::Mat pixels_in(const std::filesystem::path& file) const;

 private:
  std::filesystem::path path_;
  bool is_folder_;
  cv::Mat common_;
};

}  // namespace cudasift::collection
