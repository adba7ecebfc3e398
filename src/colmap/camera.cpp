#include "colmap/camera.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/require.hpp"
#include "collection/settings.hpp"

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

// Tags that do not tell the focal length might be those of any lens.
std::string identity(const CameraOptions& options, const std::filesystem::path& name,
                     const ImageMetadata& image, double focal) {
  const std::string given = collection::spelled(options.parameters);
  if (options.sharing == "none") return "";
  if (options.sharing == "all") return "all " + given;
  if (options.sharing == "folder")
    return concat("folder ", given, ' ', name.parent_path().native());
  if (!given.empty()) return concat("given ", image.width, 'x', image.height, ' ', given);
  if (image.camera.empty() || (image.focal_mm == 0 && !image.focal_pixels)) return "";
  return concat(image.width, 'x', image.height, ' ', image.focal_mm, ' ', focal, ' ', image.camera);
}

}  // namespace

void validate(const CameraOptions& options) {
  const auto& [name, sharing, parameters] = options;
  require(kModels.contains(name), "the camera model is '", name, "', which COLMAP does not have");
  require(sharing == "exif" || sharing == "all" || sharing == "folder" || sharing == "none",
          "the sharing of cameras is '", sharing, "'; it must be exif, all, folder or none");
  if (parameters.empty()) return;
  const Model& model = kModels.at(name);
  const int count = model.focal_lengths + 2 + model.distortions;
  require(std::ssize(parameters) == count, "a ", name, " camera has ", count, " parameters, not ",
          parameters.size());
  require(std::ranges::all_of(parameters, [](double value) { return std::isfinite(value); }) &&
              parameters[0] > 0 && parameters[model.focal_lengths - 1] > 0,
          "a camera's parameters must be finite, and its focal lengths above 0");
}

CameraRow make_camera(const CameraOptions& options, const std::filesystem::path& name,
                      const ImageMetadata& image) {
  constexpr double kUsualFocalLength = 1.2;  // COLMAP's guess, in longer sides.
  const Model& layout = kModels.at(options.model);
  const double focal =
      image.focal_pixels.value_or(kUsualFocalLength * std::max(image.width, image.height));
  std::vector<double> guess(layout.focal_lengths, focal);
  guess.insert(guess.end(), {image.width / 2.0, image.height / 2.0});
  guess.resize(guess.size() + layout.distortions);
  const bool is_given = !options.parameters.empty();
  return {layout.id,
          image.width,
          image.height,
          is_given ? options.parameters : guess,
          is_given || image.focal_pixels,
          identity(options, name, image, focal)};
}

Camera pinhole_part(int model, std::span<const double> parameters) {
  for (const auto& [name, layout] : kModels) {
    const int centre = layout.focal_lengths;
    if (layout.id != model || name.contains("FISHEYE") || std::ssize(parameters) < centre + 2)
      continue;
    const auto at = [&](int index) { return static_cast<float>(parameters[index]); };
    const Camera camera{at(0), at(centre - 1), at(centre), at(centre + 1)};
    if (camera.is_known() && std::isfinite(camera.fx + camera.fy + camera.cx + camera.cy))
      return camera;
  }
  return {};
}

}  // namespace cudasift::colmap

std::vector<std::string> cudasift::colmap_camera_models() {
  std::vector<std::string> names;
  names.reserve(colmap::kModels.size());
  for (const auto& [name, model] : colmap::kModels) names.push_back(name);
  return names;
}
