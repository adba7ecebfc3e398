#include "support/photographs.hpp"

#include <algorithm>
#include <cstdlib>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <cudasift/image_file.hpp>

#include "drawing/picture.hpp"

namespace cudasift::test {

namespace fs = std::filesystem;

bool has_data_folder() {
  const char* folder = std::getenv("CUDASIFT_DATA");
  return folder != nullptr && *folder != '\0';
}

fs::path data_file(const char* in_data_folder, const char* in_opencv_doc) {
  fs::path path = has_data_folder()
                      ? fs::path(std::getenv("CUDASIFT_DATA")) / in_data_folder
                      : fs::path("/usr/share/doc/opencv-doc/examples/data") / in_opencv_doc;
  if (!fs::exists(path)) {
    throw FileError(path, "missing; install opencv-doc, or set CUDASIFT_DATA");
  }
  return path;
}

std::vector<fs::path> photograph_files() {
  std::vector<fs::path> files;
  if (!has_data_folder()) {
    for (const char* name : {"aero1.jpg", "baboon.jpg", "box_in_scene.png", "building.jpg",
                             "graf1.png", "graf3.png", "leuvenA.jpg"}) {
      files.push_back(data_file("", name));
    }
    return files;
  }
  for (const char* folder : {"bench", "oxford"}) {
    for (const auto& entry : fs::recursive_directory_iterator(data_file(folder))) {
      const fs::path extension = entry.path().extension();
      if (extension == ".jpg" || extension == ".png") files.push_back(entry.path());
    }
  }
  std::sort(files.begin(), files.end());
  return files;
}

cv::Mat colour_photograph() {
  static const cv::Mat kPixels = cv::imread(data_file("formats/rgb8.png", "aero1.jpg"));
  return kPixels(cv::Rect(0, 0, 480, 320)).clone();
}

cv::Mat photograph() {
  cv::Mat grey;
  cv::cvtColor(colour_photograph(), grey, cv::COLOR_BGR2GRAY);
  return grey;
}

cv::Mat blurred_noise(cv::Size size, int seed, double sigma) {
  cv::Mat noise(size, CV_32F);
  cv::RNG(seed).fill(noise, cv::RNG::UNIFORM, 0, 1);
  cv::GaussianBlur(noise, noise, {}, sigma);
  cv::normalize(noise, noise, 0, 255, cv::NORM_MINMAX, CV_8U);
  return noise;
}

cv::Mat read_grey(const std::filesystem::path& path) {
  return demo::as_matrix(read_image(path).view()).clone();
}

cv::Mat dot_grid() {
  cv::Mat1b cell = cv::Mat1b::zeros(4, 4);
  cell(cv::Rect(0, 0, 2, 2)) = 255;
  return cv::repeat(cell, 30, 40);
}

cv::Mat checkerboard() {
  cv::Mat1b cell = cv::Mat1b::zeros(10, 10);
  cell(cv::Rect(0, 0, 5, 5)) = 255;
  cell(cv::Rect(5, 5, 5, 5)) = 255;
  return cv::repeat(cell, 12, 16);
}

}  // namespace cudasift::test
