#include "colmap/camera.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include <cudasift/colmap.hpp>

namespace cudasift::colmap {
namespace {

// Its parameters are the focal lengths, the principal point and the distortion.
struct Model {
  int id;
  int focal_lengths;
  int distortions;
};

const std::map<std::string, Model> kModels{
    {"SIMPLE_PINHOLE", {0, 1, 0}}, {"PINHOLE", {1, 2, 0}},
    {"SIMPLE_RADIAL", {2, 1, 1}},  {"RADIAL", {3, 1, 2}},
    {"OPENCV", {4, 2, 4}},         {"OPENCV_FISHEYE", {5, 2, 4}},
    {"FULL_OPENCV", {6, 2, 8}},    {"SIMPLE_RADIAL_FISHEYE", {8, 1, 1}},
    {"RADIAL_FISHEYE", {9, 1, 2}}, {"THIN_PRISM_FISHEYE", {10, 2, 8}}};

// 0 if it is unknown.
double focal_pixels(cv::Size size, const io::Exif& exif) {
  if (exif.focal_35mm > 0) {
    return exif.focal_35mm * std::hypot(size.width, size.height) / std::hypot(36, 24);
  }
  if (exif.focal_mm <= 0 || exif.sensor_mm <= 0) return 0;
  return exif.focal_mm / exif.sensor_mm * std::max(size.width, size.height);
}

}  // namespace

Camera make_camera(const std::string& model, cv::Size size, const io::Exif& exif) {
  constexpr double kUsualFocalLength = 1.2;  // COLMAP's guess, in longer sides.
  const Model& layout = kModels.at(model);
  const double known = focal_pixels(size, exif);
  const double focal = known > 0 ? known : kUsualFocalLength * std::max(size.width, size.height);
  std::vector<double> parameters(layout.focal_lengths, focal);
  parameters.insert(parameters.end(), {size.width / 2.0, size.height / 2.0});
  parameters.resize(parameters.size() + layout.distortions);
  return {layout.id, size, parameters, known > 0,
          cv::format("%dx%d %g %g ", size.width, size.height, exif.focal_mm, focal) + exif.camera};
}

}  // namespace cudasift::colmap

std::vector<std::string> cudasift::colmap_camera_models() {
  std::vector<std::string> names;
  names.reserve(colmap::kModels.size());
  for (const auto& [name, model] : colmap::kModels) names.push_back(name);
  return names;
}
