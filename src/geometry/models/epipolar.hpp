#pragma once

// What the fundamental and the essential matrix share. Both work on rays, which are points divided
// by their cameras, because floats cannot hold their equations in pixels. Errors stay in pixels.

#include "geometry/models/model.hpp"

namespace cudasift::geometry {

/// Takes pixels to rays and back.
class Lens {
 public:
  CUDASIFT_HD explicit Lens(const Camera& camera)
      : per_fx(1 / camera.fx), per_fy(1 / camera.fy), cx_(camera.cx), cy_(camera.cy) {}

  CUDASIFT_HD Vector3f ray(float x, float y) const {
    return {(x - cx_) * per_fx, (y - cy_) * per_fy, 1};
  }
  /// The same as a matrix.
  template <class Scalar>
  CUDASIFT_HD Eigen::Matrix<Scalar, 3, 3> ray_from_pixel() const {
    const Scalar sx = per_fx;
    const Scalar sy = per_fy;
    return matrix_of<3, 3, Scalar>({sx, 0, -cx_ * sx, 0, sy, -cy_ * sy, 0, 0, 1});
  }
  CUDASIFT_HD Matrix3f pixel_from_ray() const {
    return matrix_of<3, 3>({1 / per_fx, 0, cx_, 0, 1 / per_fy, cy_, 0, 0, 1});
  }

  float per_fx;
  float per_fy;

 private:
  float cx_;
  float cy_;
};

/// A pair as two rays, each with a last coordinate of 1.
struct Rays {
  Vector3f a;
  Vector3f b;
};

/// A pair's Sampson distance, and what its slopes need: a change D of the matrix adds
/// `scale * b' D a` to it, where a and b are the nearest rays that fit.
struct EpipolarResidual {
  float distance;
  float scale;
  Rays nearest;
};

class Lenses {
 public:
  CUDASIFT_HD explicit Lenses(const Camera (&cameras)[2]) : a_(cameras[0]), b_(cameras[1]) {}

  CUDASIFT_HD Rays rays(const Pair& pair) const {
    return {a_.ray(pair.ax, pair.ay), b_.ray(pair.bx, pair.by)};
  }

  /// With its slopes by pixel.
  CUDASIFT_HD EpipolarProduct<float> product(const Matrix3f& matrix, const Rays& rays) const {
    EpipolarProduct<float> product(matrix, {rays.a.x(), rays.a.y(), rays.b.x(), rays.b.y()});
    product.by_ax *= a_.per_fx;
    product.by_ay *= a_.per_fy;
    product.by_bx *= b_.per_fx;
    product.by_by *= b_.per_fy;
    return product;
  }

  /// All zeros unless `counts`, as the NaN of an unusable pair would outlive a weight of 0.
  CUDASIFT_HD EpipolarResidual residual(const Matrix3f& matrix, const Pair& pair,
                                        bool counts) const {
    const EpipolarProduct<float> p = product(matrix, rays(pair));
    const float per_square = reciprocal(p.squared_slope());
    const float scale = fast_sqrt(per_square);
    const auto kept = [&](float value) { return counts ? value : 0; };
    const auto moved = [&](float from, float slope) {
      return kept(from - p.value * per_square * slope);
    };
    return {kept(p.value * scale), kept(scale),
            rays({moved(pair.ax, p.by_ax), moved(pair.ay, p.by_ay), moved(pair.bx, p.by_bx),
                  moved(pair.by, p.by_by)})};
  }

  /// An epipolar matrix for pixels, with a norm of 1.
  CUDASIFT_HD Matrix3d in_pixels(const Matrix3d& of_rays) const {
    const Matrix3d matrix =
        b_.ray_from_pixel<double>().transpose() * of_rays * a_.ray_from_pixel<double>();
    return matrix / sqrt(matrix.squaredNorm());
  }

  /// A homography for rays, with a norm of 1.
  CUDASIFT_HD Matrix3f for_rays(const Matrix3f& in_pixels) const {
    const Matrix3f matrix = b_.ray_from_pixel<float>() * in_pixels * a_.pixel_from_ray();
    return matrix / sqrtf(matrix.squaredNorm());
  }

  CUDASIFT_HD const Lens& b() const { return b_; }

 private:
  Lens a_;
  Lens b_;
};

/// An orthonormal basis of the matrices M with b' M a = 0 for each of N pairs.
template <int N>
CUDASIFT_HD void epipolar_null_space(const Rays (&sample)[N], Matrix3f (&basis)[9 - N]) {
  // One equation a column, and beside them an identity that records the reflections.
  float m[9][N + 9];
  CUDASIFT_UNROLL
  for (int entry = 0; entry < 9; ++entry) {
    CUDASIFT_UNROLL
    for (int i = 0; i < N; ++i) m[entry][i] = sample[i].b[entry / 3] * sample[i].a[entry % 3];
    CUDASIFT_UNROLL
    for (int k = 0; k < 9; ++k) m[entry][N + k] = k == entry ? 1 : 0;
  }
  triangularise<N>(m);
  CUDASIFT_UNROLL
  for (int i = 0; i < 9 - N; ++i) {
    CUDASIFT_UNROLL
    for (int entry = 0; entry < 9; ++entry) basis[i](entry / 3, entry % 3) = m[N + i][N + entry];
  }
}

/// Rotations U and V that make U' M V zero but for an upper triangle of 2x2 with a positive
/// diagonal, for M of rank 2. Their last columns are the epipoles in B and in A. For an essential
/// matrix they are those of its singular value decomposition.
struct EpipolarAxes {
  Matrix3f u;
  Matrix3f v;

  CUDASIFT_HD explicit EpipolarAxes(const Matrix3f& m) {
    v.col(2) = null_vector(m);
    v.col(1) = unit(cross(v.col(2), longest(m.row(0), m.row(1), m.row(2))));
    v.col(0) = cross(v.col(1), v.col(2));
    u.col(0) = unit(m * v.col(0));
    u.col(2) = unit(cross(u.col(0), m * v.col(1)));
    u.col(1) = cross(u.col(2), u.col(0));
  }
};

/// An epipolar line has two halves, either side of the epipole, and real points all lie on the same
/// one (Chum, Werner and Matas 2004). Returns that half's sign, or 0 where the sample has both.
template <int N>
CUDASIFT_HD float common_side(const Matrix3f& matrix, const Vector3f& epipole_in_b,
                              const Rays (&sample)[N]) {
  int positive = 0;
  CUDASIFT_UNROLL
  for (int i = 0; i < N; ++i) {
    positive += cross(epipole_in_b, sample[i].b).dot(matrix * sample[i].a) > 0 ? 1 : 0;
  }
  return positive == N ? 1.0F : positive == 0 ? -1.0F : 0.0F;
}

}  // namespace cudasift::geometry
