#include <cudasift/homography.hpp>

#include <algorithm>

#include "base/rows.hpp"
#include "runtime/headed_buffer.hpp"

namespace cudasift {

PointsView::PointsView(const std::vector<Keypoint>& keypoints)
    : data(reinterpret_cast<const float*>(keypoints.data())),
      rows(static_cast<int>(keypoints.size())),
      pitch(sizeof(Keypoint)) {}

PointsView::PointsView(const FeaturesView& features)
    : data(reinterpret_cast<const float*>(features.keypoints)),
      rows(features.capacity),
      pitch(sizeof(Keypoint)),
      memory(features.memory),
      status(features.counts != nullptr ? &features.counts->status : nullptr) {}

DeviceHomography::DeviceHomography(int capacity, Device device, Memory memory)
    : capacity_(checked_rows(capacity, "a list of inlier flags")),
      buffer_(make_headed_buffer<HomographyModel>(capacity, device, memory)) {}

HomographyView DeviceHomography::view() const noexcept {
  if (buffer_.data() == nullptr) return {};
  return {buffer_.as<HomographyModel>(), buffer_.as<std::uint8_t>() + kHeaderBytes, capacity_,
          buffer_.memory()};
}

std::optional<Homography> DeviceHomography::download(Stream stream) const {
  HomographyModel model;
  buffer_.read(&model, sizeof model, 0, stream);
  require_no_overflow(model.status);
  if (!model.found()) return std::nullopt;
  Homography result{model, std::vector<std::uint8_t>(std::clamp(model.match_count, 0, capacity_))};
  buffer_.read(result.inliers.data(), result.inliers.size(), kHeaderBytes, stream);
  return result;
}

}  // namespace cudasift
