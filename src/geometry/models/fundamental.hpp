#pragma once

// The fundamental matrix, from seven pairs (Hartley and Zisserman, section 11.1.2).

#include "geometry/models/epipolar.hpp"

namespace cudasift::geometry {

/// Offers each matrix of rank 2 that fits the sample and could come from real points.
template <class Offer>
CUDASIFT_HD void solve_seven_points(const Rays (&sample)[7], const Offer& offer) {
  Matrix3f basis[2];
  epipolar_null_space(sample, basis);
  // A determinant is linear in each column, so that of s F + c G is a cubic in s / c.
  Polynomial<4> determinant{};
  CUDASIFT_UNROLL
  for (int choice = 0; choice < 8; ++choice) {
    const int i = choice & 1;
    const int j = choice >> 1 & 1;
    const int k = choice >> 2;
    determinant[i + j + k] += cross(basis[i].col(0), basis[j].col(1)).dot(basis[k].col(2));
  }
  const RealRoots found(determinant);
  for (int i = 0; i < found.count; ++i) {
    const Matrix3f matrix = found.roots[i].x() * basis[0] + found.roots[i].y() * basis[1];
    if (common_side(matrix, null_vector(matrix.transpose()), sample) != 0) offer(matrix);
  }
}

class Fundamental {
 public:
  using Estimate = Matrix3f;  ///< For the rays of the scene's frames.
  using ExactError = EpipolarProduct<double>;
  static constexpr int kDrawn = 7;
  static constexpr int kMostSolutions = 3;

  CUDASIFT_HD Fundamental(Model /*kind*/, const Scene& scene, float /*threshold*/)
      : lenses_(scene.frames) {}

  CUDASIFT_HD static int sample_size() { return 7; }
  CUDASIFT_HD static int free_inliers() { return 7; }

  CUDASIFT_HD float squared_error(const Estimate& estimate, const Pair& pair) const {
    return lenses_.product(estimate, lenses_.rays(pair)).squared_error();
  }

  template <class Offer>
  CUDASIFT_HD void solve(Sampler& sampler, const Offer& offer) const {
    Pair sample[7];
    sampler.draw(sample);
    Rays rays[7];
    CUDASIFT_UNROLL
    for (int i = 0; i < 7; ++i) rays[i] = lenses_.rays(sample[i]);
    solve_seven_points(rays, offer);
  }

  /// Adds U D V' on the matrix's own axes. D's first entry would only scale it, and its last would
  /// raise its rank; the other seven are the unknowns.
  class Step {
    using Equations = NormalEquations<7>;

   public:
    static constexpr int kTerms = Equations::kTerms;

    CUDASIFT_HD Step(const Fundamental& model, const Estimate& from)
        : lenses_(model.lenses_), from_(from), axes_(from) {}

    CUDASIFT_HD Sums<kTerms> terms(const Pair& pair, float weight) const {
      const EpipolarResidual residual = lenses_.residual(from_, pair, weight > 0);
      const Vector3f b = residual.scale * (axes_.u.transpose() * residual.nearest.b);
      const Vector3f a = axes_.v.transpose() * residual.nearest.a;
      Sums<7> slopes;
      CUDASIFT_UNROLL
      for (int entry = 1; entry < 8; ++entry) slopes[entry - 1] = b[entry / 3] * a[entry % 3];
      return Equations::terms(weight, slopes, residual.distance);
    }

    template <std::size_t N>
    CUDASIFT_HD Estimate take(const Sums<N>& sums) const {
      Sums<7> d;
      if (!Equations::solve(sums, d)) return from_;
      Matrix3f m = axes_.u.transpose() * from_ * axes_.v +
                   matrix_of<3, 3>({0, d[0], d[1], d[2], d[3], d[4], d[5], d[6], 0});
      const Vector3f epipole = null_vector(m);
      m -= m * epipole * epipole.transpose();
      return axes_.u * m * axes_.v.transpose() * reciprocal(fast_sqrt(m.squaredNorm()));
    }

   private:
    Lenses lenses_;
    Estimate from_;
    EpipolarAxes axes_;
  };

  CUDASIFT_HD void report(const Estimate& estimate, TwoViewModel& result) const {
    // Once more in doubles, so that the caller's matrix has rank 2 to their precision.
    const Matrix3d matrix = estimate.cast<double>();
    const Eigen::Vector3d epipole = null_vector(estimate).cast<double>();
    entries(result.b_from_a) =
        lenses_.in_pixels(matrix - matrix * epipole * epipole.transpose() / epipole.squaredNorm());
  }

 protected:
  Lenses lenses_;
};

}  // namespace cudasift::geometry
