#pragma once

#include <span>

#include <cudasift/colmap.hpp>

namespace cudasift::colmap {

/// A row of COLMAP's table of cameras.
struct CameraRow {
  int model;
  int width;
  int height;
  std::vector<double> parameters;
  bool knows_focal_length;
  std::string identity;  ///< Images with the same one share a camera, unless it is empty.
};

/// Throws InvalidArgument for an option that COLMAP does not have.
void validate(const CameraOptions& options);

/// Unless its parameters are given: with the principal point in the middle and no distortion.
/// `name` is the image's path below the folder.
CameraRow make_camera(const CameraOptions& options, const std::filesystem::path& name,
                      const ImageMetadata& image);

/// In COLMAP's pixel frame, without the distortion. Unknown for a model that is far from a pinhole.
Camera pinhole_part(int model, std::span<const double> parameters);

}  // namespace cudasift::colmap
