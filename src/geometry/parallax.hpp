#pragma once

// Where one plane holds most matches, nearly every sample of seven has five or more on it. Its
// matrix then fits the whole plane and little else. So half the heats find the plane first, and
// then the epipole from two pairs off it (Chum, Werner and Matas 2005).

#include "geometry/models/fundamental.hpp"
#include "geometry/models/planar.hpp"
#include "geometry/refine.hpp"
#include "geometry/search.hpp"

namespace cudasift::geometry {

/// The fundamental matrices that agree with one homography.
class Parallax : public Fundamental {
 public:
  static constexpr int kDrawn = 2;
  static constexpr int kMostSolutions = 1;

  CUDASIFT_HD Parallax(const Fundamental& model, const Matrix3f& plane)
      : Fundamental(model), plane_(lenses_.for_rays(plane)) {}

  CUDASIFT_HD static int sample_size() { return 2; }

  /// A point off the plane is seen shifted from it along a line through the epipole.
  template <class Offer>
  CUDASIFT_HD void solve(Sampler& sampler, const Offer& offer) const {
    Pair sample[2];
    sampler.draw(sample);
    const auto shift = [&](const Pair& pair) {
      const Rays rays = lenses_.rays(pair);
      return cross(plane_ * rays.a, rays.b);
    };
    offer(with_epipole(unit(cross(shift(sample[0]), shift(sample[1])))));
  }

  CUDASIFT_HD Estimate with_epipole(const Vector3f& in_b) const {
    return cross_matrix(in_b) * plane_;
  }

 private:
  Matrix3f plane_;
};

template <class Team>
CUDASIFT_HD Scored<Matrix3f> search_beside_plane(const Team& team, const Fundamental& model,
                                                 const Scene& scene, const Pairs& pairs,
                                                 const Heat& heat) {
  constexpr float kClearance = 3;  // In thresholds. Nearer pairs say little of the epipole.
  const float threshold = heat.options.threshold;
  const Planar planar(Model::homography, scene, threshold);
  const Scored<Planar::Estimate> found =
      search(team, planar, pairs, heat, heat.options.min_inliers / 2);
  if (found.score == 0) return {};
  const Planar::Estimate plane = develop(team, planar, found.estimate, pairs, threshold).estimate;

  const Pairs off_plane = team.select(pairs, [&](const Pair& pair) {
    return Planar::squared_error(plane, pair) > kClearance * kClearance * threshold * threshold;
  });
  const Parallax parallax(model, plane.b_from_a);
  const Scored<Matrix3f> best = search(team, parallax, off_plane, heat, Parallax::sample_size());
  // With nothing off the plane, any epipole will do.
  return best.score > 0 ? best : Scored<Matrix3f>{parallax.with_epipole({1, 0, 0}), found.score};
}

}  // namespace cudasift::geometry
