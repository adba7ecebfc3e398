#include "colmap/feature_rows.hpp"

#include <cmath>
#include <numbers>
#include <span>

#include "extract/sift/grid.hpp"

namespace cudasift::colmap {
namespace {

constexpr float kRadiansPerDegree = std::numbers::pi / 180;

Keypoint from_colmap(std::span<const float> row) {
  if (row.size() == 4) return {row[0], row[1], 2 * row[2], row[3] / kRadiansPerDegree};
  if (row.size() != 6) return {row[0], row[1], 2};
  return {row[0], row[1], 2 * std::sqrt(std::abs(row[2] * row[5] - row[3] * row[4])),
          std::atan2(row[4], row[2]) / kRadiansPerDegree};
}

}  // namespace

FeatureRows to_rows(Features features) {
  const int columns = features.shapes.empty() ? 4 : 6;
  std::vector<float> rows;
  rows.reserve(features.size() * columns);
  for (std::size_t row = 0; row < features.size(); ++row) {
    const Keypoint& k = features.keypoints[row];
    const float scale = k.size / 2;
    rows.insert(rows.end(), {k.x + 0.5F, k.y + 0.5F});
    if (features.shapes.empty()) {
      rows.insert(rows.end(), {scale, k.angle * kRadiansPerDegree});
    } else {
      const auto [xx, xy, yx, yy] = sift::compose(features.shapes[row], sift::turn_by(k.angle));
      rows.insert(rows.end(), {scale * xx, scale * xy, scale * yx, scale * yy});
    }
  }
  return {std::move(rows), columns, std::move(features.descriptors)};
}

collection::PairImage from_rows(FeatureRows rows) {
  std::vector<Keypoint> keypoints(rows.descriptors.size());
  for (std::size_t row = 0; row < keypoints.size(); ++row)
    keypoints[row] =
        from_colmap(std::span(rows.keypoints).subspan(row * rows.columns, rows.columns));
  return {{std::move(keypoints), std::move(rows.descriptors)}, rows.camera};
}

}  // namespace cudasift::colmap
