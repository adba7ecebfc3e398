#include "drawing/outline.hpp"

#include <algorithm>
#include <cstring>
#include <iterator>
#include <sstream>

#include <opencv2/core.hpp>

#include <cudasift/error.hpp>

#include "io/text_file.hpp"

namespace cudasift::demo {

std::array<cv::Point2d, 4> corners(cv::Size size) {
  const double right = size.width - 1;
  const double bottom = size.height - 1;
  return {{{0, 0}, {right, 0}, {right, bottom}, {0, bottom}}};
}

cv::Point2d transfer(const cv::Matx33d& b_from_a, cv::Point2d in_a) {
  const cv::Point3d in_b = b_from_a * in_a;
  return {in_b.x / in_b.z, in_b.y / in_b.z};
}

double corner_error(const cv::Matx33d& b_from_a, const cv::Matx33d& truth, cv::Size size) {
  double sum = 0;
  for (const cv::Point2d corner : corners(size)) {
    sum += cv::norm(transfer(b_from_a, corner) - transfer(truth, corner));
  }
  return sum / 4;
}

cv::Matx33d read_homography(const std::filesystem::path& path) {
  std::string text;
  for (const std::string& line : io::read_lines(path))
    text += line.substr(0, line.find_first_of("#%")) + ' ';
  // Spreadsheets, MATLAB and NumPy put these between the numbers.
  std::ranges::replace_if(
      text, [](char letter) { return std::strchr(",;[]\"", letter) != nullptr; }, ' ');
  std::istringstream words(text);
  const std::vector<double> numbers(std::istream_iterator<double>(words), {});
  if (numbers.size() == 9 && words.eof()) return cv::Matx33d(numbers.data());
  try {
    return cv::FileStorage(path, cv::FileStorage::READ).getFirstTopLevelNode().mat();
  } catch (const cv::Exception&) {
    throw FileError(path, "holds neither nine numbers nor a 3x3 OpenCV matrix");
  }
}

}  // namespace cudasift::demo
