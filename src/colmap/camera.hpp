#pragma once

#include <string>
#include <vector>

#include <opencv2/core.hpp>

#include "io/exif.hpp"

namespace cudasift::colmap {

/// A row of COLMAP's table of cameras.
struct Camera {
  int model;
  cv::Size size;
  std::vector<double> parameters;
  bool knows_focal_length;
  std::string identity;  ///< Images with the same one share a camera.
};

/// With the principal point in the middle and no distortion.
Camera make_camera(const std::string& model, cv::Size size, const io::Exif& exif);

}  // namespace cudasift::colmap
