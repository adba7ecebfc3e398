#pragma once

// Images for the tests that must do without OpenCV.

#include <cstdint>
#include <fstream>
#include <stdexcept>
#include <string>
#include <vector>

#include <cudasift/image.hpp>

namespace cudasift::test {

struct GreyImage {
  int width = 0;
  int height = 0;
  std::vector<std::uint8_t> pixels;

  ImageView view() const { return {pixels.data(), width, height}; }
};

/// Reads an 8-bit binary PGM file that has no comments.
inline GreyImage read_pgm(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  std::string magic;
  int white = 0;
  GreyImage image;
  (file >> magic >> image.width >> image.height >> white).ignore();
  image.pixels.resize(image.width * image.height);
  file.read(reinterpret_cast<char*>(image.pixels.data()), image.pixels.size());
  if (!file || magic != "P5" || white != 255) throw std::runtime_error(path + ": not an 8-bit PGM");
  return image;
}

}  // namespace cudasift::test
