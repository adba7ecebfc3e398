#pragma once

#include <vector>

#include <opencv2/core/types.hpp>

#include <cudasift/matcher.hpp>

namespace cudasift::demo {

/// The two ends of each match, as OpenCV takes them.
struct MatchEnds {
  MatchEnds(const std::vector<Keypoint>& in_a, const std::vector<Keypoint>& in_b,
            const std::vector<Match>& matches) {
    for (const Match& match : matches) {
      a.emplace_back(in_a[match.query].x, in_a[match.query].y);
      b.emplace_back(in_b[match.train].x, in_b[match.train].y);
    }
  }

  std::vector<cv::Point2f> a;
  std::vector<cv::Point2f> b;
};

}  // namespace cudasift::demo
