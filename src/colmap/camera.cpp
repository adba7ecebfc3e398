#include "colmap/camera.hpp"

#include <algorithm>
#include <map>

#include <cudasift/colmap.hpp>

#include "base/require.hpp"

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

}  // namespace

Camera make_camera(const std::string& model, const ImageMetadata& image) {
  constexpr double kUsualFocalLength = 1.2;  // COLMAP's guess, in longer sides.
  const Model& layout = kModels.at(model);
  const double focal =
      image.focal_pixels.value_or(kUsualFocalLength * std::max(image.width, image.height));
  std::vector<double> parameters(layout.focal_lengths, focal);
  parameters.insert(parameters.end(), {image.width / 2.0, image.height / 2.0});
  parameters.resize(parameters.size() + layout.distortions);
  return {
      layout.id,
      image.width,
      image.height,
      parameters,
      image.focal_pixels.has_value(),
      concat(image.width, 'x', image.height, ' ', image.focal_mm, ' ', focal, ' ', image.camera)};
}

}  // namespace cudasift::colmap

std::vector<std::string> cudasift::colmap_camera_models() {
  std::vector<std::string> names;
  names.reserve(colmap::kModels.size());
  for (const auto& [name, model] : colmap::kModels) names.push_back(name);
  return names;
}
