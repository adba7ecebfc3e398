#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "collection/epipolar.hpp"

namespace cudasift::demo {

/// A beside B, both in 8-bit grey. Both ends of each match are marked, green for an inlier and
/// otherwise red; lines join a sample of the inliers or, if `inliers` is empty, of all matches.
/// With `b_from_a`, A's outline is drawn in B.
cv::Mat draw_pair(const cv::Mat& a, const cv::Mat& b, const collection::MatchEnds& ends,
                  const std::vector<std::uint8_t>& inliers,
                  const std::optional<cv::Matx33d>& b_from_a);

}  // namespace cudasift::demo
