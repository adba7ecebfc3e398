#pragma once

// The homography through four pairs, in closed form.

#include "geometry/algebra.hpp"

namespace cudasift::geometry {

/// Scales about the origin, and then shifts.
CUDASIFT_HD Matrix3f scale_and_shift(float scale, const Vector2f& shift) {
  return matrix_of<3, 3>({scale, 0, shift.x(), 0, scale, shift.y(), 0, 0, 1});
}

/// Four points, moved so that the last is the origin.
struct Quadrilateral {
  Matrix3f corners;      ///< The first three, homogeneous, as columns.
  Matrix3f adjugate;     ///< The adjugate of `corners`.
  Eigen::Array4f areas;  ///< Twice the signed area of the triangle without each point.

  CUDASIFT_HD explicit Quadrilateral(const Eigen::Matrix<float, 2, 4>& points) {
    for (int i = 0; i < 3; ++i) {
      corners.col(i) = Vector3f(points(0, i) - points(0, 3), points(1, i) - points(1, 3), 1);
    }
    for (int i = 0; i < 3; ++i) {
      const Vector3f p = corners.col((i + 1) % 3);
      const Vector3f q = corners.col((i + 2) % 3);
      areas[i] = p.x() * q.y() - p.y() * q.x();
      adjugate.row(i) = Eigen::RowVector3f(p.y() - q.y(), q.x() - p.x(), areas[i]);
    }
    areas[3] = areas[0] + areas[1] + areas[2];
  }
};

/// The homography through four pairs, or false where no view of a plane gives them.
///
/// With A and B the corners, B diag(d) adj(A) takes each corner to its partner for any d, and takes
/// the origin to the origin for d = the ratios of the areas. Those are also the points' depths.
CUDASIFT_HD bool solve_four_points(const Pair (&sample)[4], float threshold, Matrix3f& b_from_a) {
  // Beyond this, one end of the sample would be magnified far more than features can follow.
  constexpr float kMaxDepthRatio = 16;

  Eigen::Matrix<float, 2, 4> in_a;
  Eigen::Matrix<float, 2, 4> in_b;
  for (int i = 0; i < 4; ++i) {
    in_a.col(i) = Vector2f(sample[i].ax, sample[i].ay);
    in_b.col(i) = Vector2f(sample[i].bx, sample[i].by);
  }
  const Quadrilateral a(in_a);
  const Quadrilateral b(in_b);
  const float extent = b.corners.topRows<2>().cwiseAbs().maxCoeff();
  Vector3f weights;
  bool plausible = fabsf(b.areas[3]) > threshold * extent;
  for (int i = 0; i < 3; ++i) {
    weights[i] = b.areas[i] * reciprocal(a.areas[i]) * reciprocal(b.areas[3]);
    const float depth = weights[i] * a.areas[3];          // Relative to the last point's.
    plausible &= fabsf(b.areas[i]) > threshold * extent;  // No three points in a line.
    plausible &= depth > 1 / kMaxDepthRatio && depth < kMaxDepthRatio;
  }
  if (!plausible) return false;

  const Matrix3f centred = b.corners * weights.asDiagonal() * a.adjugate;
  b_from_a = scale_and_shift(1, in_b.col(3)) * centred * scale_and_shift(1, -in_a.col(3));
  return true;
}

}  // namespace cudasift::geometry
