#pragma once

// The model of a rigid scene that is not flat.

#include <cstdint>
#include <optional>
#include <vector>

#include <opencv2/core.hpp>

#include <cudasift/homography.hpp>

namespace cudasift::collection {

/// Any seven matches have a model, so `min_inliers` counts those beyond.
inline constexpr int kFundamentalSample = 7;

struct Fundamental {
  cv::Matx33d b_from_a;               ///< Takes (x, y, 1) in A to its epipolar line in B.
  std::vector<std::uint8_t> inliers;  ///< For each match, 1 if it is an inlier of `b_from_a`.
  float residual = 0;                 ///< The root mean square of the inliers' errors.
};

/// OpenCV's USAC, on the CPU. A match's error is the larger of its two distances from an epipolar
/// line. Empty where chance explains the inliers.
std::optional<Fundamental> fit_fundamental(const std::vector<Keypoint>& a,
                                           const std::vector<Keypoint>& b,
                                           const std::vector<Match>& matches,
                                           const HomographyOptions& options);

/// The two ends of each match, as OpenCV's estimators take them.
struct MatchEnds {
  MatchEnds(const std::vector<Keypoint>& in_a, const std::vector<Keypoint>& in_b,
            const std::vector<Match>& matches);

  std::vector<cv::Point2f> a;
  std::vector<cv::Point2f> b;
};

}  // namespace cudasift::collection
