#pragma once

// A COLMAP database's images, with their cameras and features.

#include <map>

#include "colmap/camera.hpp"
#include "colmap/connection.hpp"
#include "colmap/feature_rows.hpp"

namespace cudasift::colmap {

struct StoredImage {
  int id = 0;
  std::optional<int> features;  ///< Empty where only its name and camera have been entered.
  std::string fingerprint;      ///< Of the files that it came from. Empty if COLMAP added it.
};

struct NewImage {
  std::string name;
  std::string fingerprint;
  CameraRow camera;
  std::optional<GpsPosition> position;
  FeatureRows features;
};

/// By name.
std::map<std::string, StoredImage> read_images(Connection& connection);

FeatureRows read_features(Connection& connection, int id);

/// Returns its id, and gives its features their stored camera. An image that has been entered
/// without features keeps its id and its camera.
int add_image(Connection& connection, NewImage& image);

}  // namespace cudasift::colmap
