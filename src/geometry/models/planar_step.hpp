#pragma once

// One step of Gauss-Newton for any model that takes points to points.
//
// A step replaces H by (I + D) H, with D's last entry 0. It moves the point p = (u, v, 1) of B by
//
//   du = D.row(0) p - u D.row(2) p        dv = D.row(1) p - v D.row(2) p.
//
// A simpler model only allows fewer D. So the normal equations of them all need just the weighted
// sums below, where r is the error, s is u^2 + v^2 and t is u r.x + v r.y.

#include <Eigen/LU>

#include <cudasift/two_view.hpp>

#include "geometry/algebra.hpp"

namespace cudasift::geometry {

// clang-format off
enum Moment {
  k1, kU, kV, kUU, kUV, kVV, kUUU, kUUV, kUVV, kVVV, kSUU, kSUV, kSVV,
  kXU, kXV, kX, kYU, kYV, kY, kTU, kTV, kMoments
};
// clang-format on

CUDASIFT_HD Sums<kMoments> moments(float weight, float u, float v, float rx, float ry) {
  const float wu = weight * u;
  const float wv = weight * v;
  const float uu = wu * u;
  const float uv = wu * v;
  const float vv = wv * v;
  const float s = u * u + v * v;
  const float t = u * rx + v * ry;
  // clang-format off
  return {weight, wu, wv, uu, uv, vv, uu * u, uu * v, vv * u, vv * v, s * uu, s * uv, s * vv,
          rx * wu, rx * wv, rx * weight, ry * wu, ry * wv, ry * weight, t * wu, t * wv};
  // clang-format on
}

/// D for a translation, a rigid model or a similarity. About the points' mean, the shift and the
/// turn are independent. The turn is the complex number (1 + grow) + i twist.
template <std::size_t N>
CUDASIFT_HD Matrix3f conformal_step(Model kind, const Sums<N>& m) {
  const float u = m[kU] / m[k1];
  const float v = m[kV] / m[k1];
  float grow = 0;
  float twist = 0;
  if (kind != Model::translation) {
    const float spread = m[kUU] + m[kVV] - u * m[kU] - v * m[kV];
    grow = (m[kXU] + m[kYV] - u * m[kX] - v * m[kY]) / spread;
    twist = (m[kYU] - m[kXV] - u * m[kY] + v * m[kX]) / spread;
  }
  if (kind == Model::rigid) {
    const float scale = sqrtf((1 + grow) * (1 + grow) + twist * twist);
    grow = (1 + grow) / scale - 1;
    twist /= scale;
  }
  return matrix_of<3, 3>({grow, -twist, m[kX] / m[k1] - grow * u + twist * v,  //
                          twist, grow, m[kY] / m[k1] - twist * u - grow * v,   //
                          0, 0, 0});
}

/// D for an affine model or a homography. Its first two rows share one 3x3 block of the equations;
/// eliminating them leaves a 2x2 for the perspective.
template <std::size_t N>
CUDASIFT_HD Matrix3f projective_step(Model kind, const Sums<N>& m) {
  using Coupling = Eigen::Matrix<float, 3, 2>;
  const Matrix3f affine =
      matrix_of<3, 3>({m[kUU], m[kUV], m[kU], m[kUV], m[kVV], m[kV], m[kU], m[kV], m[k1]});
  const Coupling couplings[] = {
      matrix_of<3, 2>({m[kUUU], m[kUUV], m[kUUV], m[kUVV], m[kUU], m[kUV]}),
      matrix_of<3, 2>({m[kUUV], m[kUVV], m[kUVV], m[kVVV], m[kUV], m[kVV]})};
  const Vector3f gradients[] = {{m[kXU], m[kXV], m[kX]}, {m[kYU], m[kYV], m[kY]}};
  const Matrix3f inverse = affine.inverse();

  Vector2f perspective = Vector2f::Zero();
  if (kind == Model::homography) {
    Eigen::Matrix2f schur = matrix_of<2, 2>({m[kSUU], m[kSUV], m[kSUV], m[kSVV]});
    Vector2f gradient(-m[kTU], -m[kTV]);
    for (int row = 0; row < 2; ++row) {
      const Coupling solved = inverse * couplings[row];
      schur -= solved.transpose() * couplings[row];
      gradient += solved.transpose() * gradients[row];
    }
    perspective = schur.inverse() * gradient;
  }

  Matrix3f step;
  for (int row = 0; row < 2; ++row) {
    step.row(row) = (inverse * (gradients[row] + couplings[row] * perspective)).transpose();
  }
  step.row(2) = Eigen::RowVector3f(perspective.x(), perspective.y(), 0);
  return step;
}

}  // namespace cudasift::geometry
