#pragma once

#include <string>
#include <vector>

#include <cudasift/image_file.hpp>

namespace cudasift::colmap {

/// A row of COLMAP's table of cameras.
struct Camera {
  int model;
  int width;
  int height;
  std::vector<double> parameters;
  bool knows_focal_length;
  std::string identity;  ///< Images with the same one share a camera.
};

/// With the principal point in the middle and no distortion.
Camera make_camera(const std::string& model, const ImageMetadata& image);

}  // namespace cudasift::colmap
