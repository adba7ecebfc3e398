#pragma once

// Results as Eigen types. The includer brings Eigen 3.4 or newer.

#include <Eigen/Core>

#include <vector>

#include <cudasift/homography.hpp>

namespace cudasift {

/// Such as a model's `rotation`.
inline Eigen::Matrix3d to_eigen(const Matrix3& matrix) {
  return Eigen::Map<const Eigen::Matrix<double, 3, 3, Eigen::RowMajor>>(matrix.data());
}

/// `to_eigen(model) * a.homogeneous()` is the point of B that shows `a`, or its epipolar line.
inline Eigen::Matrix3d to_eigen(const TwoViewModel& model) { return to_eigen(model.b_from_a); }

using PointsMap = Eigen::Map<const Eigen::Matrix2Xf, Eigen::Unaligned,
                             Eigen::OuterStride<sizeof(Keypoint) / sizeof(float)>>;

/// The positions, one a column, without a copy.
inline PointsMap points(const std::vector<Keypoint>& keypoints) {
  return {reinterpret_cast<const float*>(keypoints.data()), 2,
          static_cast<Eigen::Index>(keypoints.size())};
}
PointsMap points(std::vector<Keypoint>&&) = delete;

/// Column i of each holds the two ends of match i.
struct MatchedPoints {
  Eigen::Matrix2Xf a;
  Eigen::Matrix2Xf b;
};

/// Throws std::out_of_range for a match that names no keypoint.
inline MatchedPoints matched_points(const std::vector<Keypoint>& a, const std::vector<Keypoint>& b,
                                    const std::vector<Match>& matches) {
  const auto count = static_cast<Eigen::Index>(matches.size());
  MatchedPoints ends{Eigen::Matrix2Xf(2, count), Eigen::Matrix2Xf(2, count)};
  for (Eigen::Index i = 0; i < count; ++i) {
    const Keypoint& from = a.at(matches[i].query);
    const Keypoint& to = b.at(matches[i].train);
    ends.a.col(i) << from.x, from.y;
    ends.b.col(i) << to.x, to.y;
  }
  return ends;
}

/// The caller's own points, one a column, as an estimator's input.
inline PointsView points_view(const Eigen::Matrix2Xf& columns) {
  return {columns.data(), static_cast<int>(columns.cols())};
}
PointsView points_view(Eigen::Matrix2Xf&&) = delete;

}  // namespace cudasift
