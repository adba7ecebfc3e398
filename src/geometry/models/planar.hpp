#pragma once

// The models that take points to points, from a translation to a homography. They share their error
// and their sums, so they are one type, and RANSAC is compiled once for the five.

#include "geometry/models/four_point.hpp"
#include "geometry/models/model.hpp"
#include "geometry/models/planar_step.hpp"

namespace cudasift::geometry {

class Planar {
 public:
  struct Estimate {
    Matrix3f b_from_a;
    Vector2f centre;  ///< A point of B amid the inliers, about which sums keep their precision.
  };
  using ExactError = Transfer<double>;
  static constexpr int kDrawn = 4;
  static constexpr int kMostSolutions = 1;

  CUDASIFT_HD Planar(Model kind, const Scene& /*scene*/, float threshold)
      : kind_(kind), threshold_(threshold) {}

  CUDASIFT_HD int sample_size() const {
    return kind_ == Model::homography    ? 4
           : kind_ == Model::affine      ? 3
           : kind_ == Model::translation ? 1
                                         : 2;
  }
  /// Pairs agree with a point by chance so rarely that the sample needs no allowance.
  CUDASIFT_HD static int free_inliers() { return 0; }

  CUDASIFT_HD static float squared_error(const Estimate& estimate, const Pair& pair) {
    return Transfer<float>(estimate.b_from_a, pair).squared_error();
  }

  class Step {
   public:
    static constexpr int kTerms = kMoments;

    CUDASIFT_HD Step(const Planar& model, const Estimate& from)
        : kind_(model.kind_), from_(from), unit_(256 * model.threshold_), per_unit_(1 / unit_) {}

    CUDASIFT_HD Sums<kTerms> terms(const Pair& pair, float weight) const {
      const Transfer<float> transfer(from_.b_from_a, pair);
      const auto scaled = [&](float length) { return weight > 0 ? length * per_unit_ : 0; };
      return moments(weight, scaled(transfer.x - from_.centre.x()),
                     scaled(transfer.y - from_.centre.y()), scaled(transfer.dx),
                     scaled(transfer.dy));
    }

    template <std::size_t N>
    CUDASIFT_HD Estimate take(const Sums<N>& sums) const {
      const Matrix3f step =
          kind_ < Model::affine ? conformal_step(kind_, sums) : projective_step(kind_, sums);
      if (!(step.cwiseAbs().sum() < INFINITY)) return from_;  // Too few pairs have weight.
      const Matrix3f scaled =
          scale_and_shift(per_unit_, -per_unit_ * from_.centre) * from_.b_from_a;
      return {from_.b_from_a + scale_and_shift(unit_, from_.centre) * (step * scaled),
              from_.centre + Vector2f(sums[kU], sums[kV]) * (unit_ / sums[k1])};
    }

   private:
    Model kind_;
    Estimate from_;
    // Brings an image's coordinates near 1, so that no determinant leaves the range of a float.
    float unit_;
    float per_unit_;
  };

  /// Most samples with an outlier are implausible, and drawing again costs far less than scoring.
  template <class Offer>
  CUDASIFT_HD void solve(Sampler& sampler, const Offer& offer) const {
    constexpr int kDraws = 8;
    auto estimate = zero_estimate<Estimate>();
    bool is_solved = false;
    for (int draw = 0; draw < kDraws && !is_solved; ++draw) {
      Pair sample[4];
      sampler.draw(sample);
      estimate.centre = Vector2f(sample[0].bx, sample[0].by);
      is_solved = kind_ == Model::homography
                      ? solve_four_points(sample, threshold_, estimate.b_from_a)
                      : solve_linear(sample, estimate);
    }
    if (is_solved) offer(estimate);
  }

  /// Gives a simpler model its exact form, which rounding has disturbed.
  CUDASIFT_HD void report(const Estimate& estimate, TwoViewModel& result) const {
    Matrix3d m = estimate.b_from_a.cast<double>();
    if (kind_ == Model::rigid || kind_ == Model::similarity) {
      const double scale = kind_ == Model::rigid ? sqrt(m.col(0).squaredNorm()) : 1;
      m(1, 1) = m(0, 0) /= scale;
      m(0, 1) = -(m(1, 0) /= scale);
    }
    entries(result.b_from_a) = m / (m(2, 2) != 0 ? m(2, 2) : 1);
  }

 private:
  // Without perspective the least squares are linear, so one step from anywhere solves a sample.
  CUDASIFT_HD bool solve_linear(const Pair (&sample)[4], Estimate& estimate) const {
    const Vector2f start(sample[0].ax, sample[0].ay);
    const Step step(*this, {scale_and_shift(1, estimate.centre - start), estimate.centre});
    Sums<kMoments> sums{};
    bool is_spread = true;  // Many matches to one spot would otherwise win, by shrinking A to it.
    CUDASIFT_UNROLL
    for (int i = 0; i < 3; ++i) {
      if (i >= sample_size()) continue;
      const Sums<kMoments> terms = step.terms(sample[i], 1);
      CUDASIFT_UNROLL
      for (int k = 0; k < kMoments; ++k) sums[k] += terms[k];
      const Vector2f away = Vector2f(sample[i].bx, sample[i].by) - estimate.centre;
      is_spread &= i == 0 || away.squaredNorm() > 4 * threshold_ * threshold_;
    }
    estimate = step.take(sums);
    // Two pairs say more than a rigid model needs, so they can contradict it.
    return is_spread && squared_error(estimate, sample[0]) <= threshold_ * threshold_;
  }

  Model kind_;
  float threshold_;
};

}  // namespace cudasift::geometry
