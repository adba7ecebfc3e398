#pragma once

// A COLMAP database's images, with their cameras and features.

#include <map>

#include "collection/store.hpp"
#include "colmap/camera.hpp"
#include "colmap/connection.hpp"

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
  Features features;
};

/// By name.
std::map<std::string, StoredImage> read_images(Connection& connection);

/// In COLMAP's pixel frame. Keypoints have only their positions and sizes.
collection::PairImage read_image(Connection& connection, int id);

/// Returns its id. An image that has been entered without features keeps its id and its camera.
int add_image(Connection& connection, const NewImage& image);

}  // namespace cudasift::colmap
