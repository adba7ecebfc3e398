#pragma once

// The relative pose of two known cameras, and its essential matrix.

#include "geometry/models/five_point.hpp"

namespace cudasift::geometry {

/// X in A's frame is `rotation * X + translation` in B's.
struct Pose {
  Matrix3f rotation;
  Vector3f translation;  ///< Of length 1.
  Matrix3f essential;

  CUDASIFT_HD static Pose of(const Matrix3f& rotation, const Vector3f& translation) {
    return {rotation, translation, cross_matrix(translation) * rotation};
  }

  /// Whether the rays meet behind the cameras, by more than an angle of `slack`. The rays of a far
  /// point are parallel, and noise puts half of those just behind.
  CUDASIFT_HD bool meet_behind(const Rays& rays, float slack) const {
    const Vector3f normal = essential * rays.a;
    const float parting = cross(rotation * rays.a, rays.b).dot(normal);
    return parting * fabsf(parting) > slack * slack * normal.squaredNorm();
  }
};

/// An essential matrix has four poses. Offers the one, if any, that has the sample in front.
template <class Offer>
CUDASIFT_HD void offer_pose(const Matrix3f& essential, const Rays (&sample)[5], float slack,
                            const Offer& offer) {
  const auto [u, v] = EpipolarAxes(essential);
  const float side = common_side(essential, u.col(2), sample);
  if (side == 0) return;
  const Matrix3f rotation =
      side * (u.col(0) * v.col(1).transpose() - u.col(1) * v.col(0).transpose()) +
      u.col(2) * v.col(2).transpose();
  for (int sign = -1; sign <= 1; sign += 2) {
    const Pose pose = Pose::of(rotation, static_cast<float>(sign) * u.col(2));
    bool is_in_front = true;
    CUDASIFT_UNROLL
    for (int i = 0; i < 5; ++i) is_in_front &= !pose.meet_behind(sample[i], slack);
    if (is_in_front) offer(pose);
  }
}

class Essential {
 public:
  using Estimate = Pose;
  using ExactError = EpipolarProduct<double>;
  static constexpr int kDrawn = 5;
  static constexpr int kMostSolutions = 8;  // It is rare for more than four to be in front.

  CUDASIFT_HD Essential(Model /*kind*/, const Scene& scene, float threshold)
      : lenses_(scene.cameras), slack_(2 * threshold * lenses_.b().per_fx) {}

  CUDASIFT_HD static int sample_size() { return 5; }
  CUDASIFT_HD static int free_inliers() { return 5; }

  /// A plane fits two poses equally well, and only the points behind tell them apart.
  CUDASIFT_HD float squared_error(const Pose& pose, const Pair& pair) const {
    const Rays rays = lenses_.rays(pair);
    const float error = lenses_.product(pose.essential, rays).squared_error();
    return pose.meet_behind(rays, slack_) ? INFINITY : error;
  }

  template <class Offer>
  CUDASIFT_HD void solve(Sampler& sampler, const Offer& offer) const {
    Pair sample[5];
    sampler.draw(sample);
    Rays rays[5];
    CUDASIFT_UNROLL
    for (int i = 0; i < 5; ++i) rays[i] = lenses_.rays(sample[i]);
    five_point::solve(rays,
                      [&](const Matrix3f& matrix) { offer_pose(matrix, rays, slack_, offer); });
  }

  /// The unknowns are a small turn in B's frame, and a shift of the translation across itself.
  class Step {
    using Equations = NormalEquations<5>;

   public:
    static constexpr int kTerms = Equations::kTerms;

    CUDASIFT_HD Step(const Essential& model, const Pose& from)
        : lenses_(model.lenses_), from_(from) {
      const Matrix3f& e = from.essential;  // Its columns lie across the translation.
      across_[0] = unit(longest(e.col(0), e.col(1), e.col(2)));
      across_[1] = cross(from.translation, across_[0]);
    }

    CUDASIFT_HD Sums<kTerms> terms(const Pair& pair, float weight) const {
      const EpipolarResidual residual = lenses_.residual(from_.essential, pair, weight > 0);
      const Vector3f a = residual.scale * (from_.rotation * residual.nearest.a);
      const Vector3f by_turn = cross(a, cross(residual.nearest.b, from_.translation));
      const Vector3f by_shift = cross(a, residual.nearest.b);
      return Equations::terms(weight,
                              {by_turn.x(), by_turn.y(), by_turn.z(), by_shift.dot(across_[0]),
                               by_shift.dot(across_[1])},
                              residual.distance);
    }

    template <std::size_t N>
    CUDASIFT_HD Pose take(const Sums<N>& sums) const {
      Sums<5> d;
      if (!Equations::solve(sums, d)) return from_;
      // Cayley's formula, which gives an exact rotation with no sine.
      const Vector3f half_turn = Vector3f(d[0], d[1], d[2]) / 2;
      const Matrix3f k = cross_matrix(half_turn);
      const Matrix3f turn = (k + k * k) * (2 / (1 + half_turn.squaredNorm()));
      return Pose::of(from_.rotation + turn * from_.rotation,
                      unit(from_.translation + d[3] * across_[0] + d[4] * across_[1]));
    }

   private:
    Lenses lenses_;
    Pose from_;
    Vector3f across_[2];
  };

  CUDASIFT_HD void report(const Pose& pose, TwoViewModel& result) const {
    // A step of Newton's towards the nearest rotation doubles the digits that are right.
    const Matrix3d rough = pose.rotation.cast<double>();
    const Matrix3d rotation = 1.5 * rough - 0.5 * rough * rough.transpose() * rough;
    Eigen::Vector3d translation = pose.translation.cast<double>();
    translation /= sqrt(translation.squaredNorm());
    const Matrix3d essential = cross_matrix(translation) * rotation;
    entries(result.b_from_a) = lenses_.in_pixels(essential);
    entries(result.essential) = essential;
    entries(result.rotation) = rotation;
    result.translation = {translation.x(), translation.y(), translation.z()};
  }

 private:
  Lenses lenses_;
  float slack_;
};

}  // namespace cudasift::geometry
