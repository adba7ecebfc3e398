#pragma once

// Scenes, and what the reader makes of a file's bytes.

#include <filesystem>
#include <string>

#include <gmock/gmock.h>
#include <opencv2/core.hpp>

#include <cudasift/image_file.hpp>

namespace cudasift::test {

/// Seeded, blurred noise over the whole 8-bit range. The default size fills no tile or byte.
cv::Mat scene(int channels = 1, cv::Size size = {101, 67}, int seed = 1);
cv::Mat scaled(const cv::Mat& image, int depth, double gain, double offset = 0);
cv::Mat merged(const std::vector<cv::Mat>& channels);
/// 0 on the left half of `scene()`, and 255 on the right.
cv::Mat right_half();

ImageFile file_of(const std::string& bytes, const std::string& name = "sample");
cv::Mat pixels_of(const Image& image);
/// 255 or 0, and empty for an image with no holes.
cv::Mat mask_of(const Image& image);
cv::Mat read(const std::string& bytes);
cv::Mat read_with_opencv(const std::string& bytes);

/// Of one size and type, and within `tolerance` wherever `where` is not zero.
testing::AssertionResult same(const cv::Mat& actual, const cv::Mat& expected, double tolerance = 0,
                              const cv::Mat& where = {});
/// The message of the FileError that reading gives, or "read".
std::string refusal(const std::string& bytes, const std::string& name = "sample");

/// A folder that lasts as long as the object.
class ScratchFolder {
 public:
  ScratchFolder();
  ScratchFolder(const ScratchFolder&) = delete;
  ScratchFolder& operator=(const ScratchFolder&) = delete;
  ~ScratchFolder() { std::filesystem::remove_all(path_); }

  std::filesystem::path operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path add(const std::string& name, const std::string& bytes) const;

 private:
  std::filesystem::path path_;
};

std::string contents_of(const std::filesystem::path& file);

}  // namespace cudasift::test
