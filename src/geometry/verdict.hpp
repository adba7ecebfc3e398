#pragma once

// What a pair is to a reconstruction, from the inliers of its three models. The shares are those
// that COLMAP's mapper expects.

#include "geometry/scratch.hpp"

namespace cudasift::geometry {

/// Copies the flags of the model that it returns.
template <class Team>
CUDASIFT_HD TwoViewModel judge(const Team& team, const Scratch& scratch, int pair,
                               const FitOptions& options, std::uint8_t* inliers) {
  constexpr float kCalibratedShare = 0.95F;
  constexpr int kSpareFreedoms = 2;  // Of a fundamental matrix, each good for one more inlier.
  constexpr float kPlanarShare = 0.8F;
  const FitView homography = nth_fit(scratch.contenders[0], pair);
  const FitView fundamental = nth_fit(scratch.contenders[1], pair);
  const FitView essential = nth_fit(scratch.contenders[2], pair);
  const auto count = [](const FitView& fit) { return fit.model->inlier_count; };

  const bool is_calibrated = count(essential) > 0 && count(essential) + kSpareFreedoms >=
                                                         kCalibratedShare * count(fundamental);
  const FitView epipolar = is_calibrated ? essential : fundamental;
  const bool is_plane_alone = kCalibratedShare * count(homography) > count(epipolar);
  const FitView chosen = is_plane_alone ? homography : epipolar;

  TwoViewModel result = *chosen.model;
  result.plane = homography.model->b_from_a;
  if (!result.found()) {
    const bool has_overlay = scratch.scenes[pair].overlay_count >= options.min_inliers;
    result.verdict = has_overlay ? Verdict::overlay : Verdict::none;
  } else if (count(homography) > kPlanarShare * count(chosen)) {
    result.verdict = Verdict::planar_or_panoramic;
  } else {
    result.verdict = is_calibrated ? Verdict::calibrated : Verdict::uncalibrated;
  }
  team.for_each(result.match_count, [&](int i) { inliers[i] = chosen.inliers[i]; });
  return result;
}

}  // namespace cudasift::geometry
