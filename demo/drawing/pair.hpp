#pragma once

#include <optional>

#include <opencv2/core.hpp>

#include <cudasift/estimator.hpp>

#include "match_ends.hpp"

namespace cudasift::demo {

/// A beside B, both in 8-bit grey. Both ends of each match are marked, green for an inlier and
/// otherwise red. An epipolar model is shown by the lines of a few inliers, in one colour for each.
/// Otherwise lines join a sample of the matches, and a model draws A's outline in B.
cv::Mat draw_pair(const cv::Mat& a, const cv::Mat& b, const MatchEnds& ends,
                  const std::optional<Fit>& fit);

}  // namespace cudasift::demo
