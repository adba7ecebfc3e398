#include "drawing/pair.hpp"

#include <algorithm>

#include <opencv2/imgproc.hpp>

#include "drawing/outline.hpp"

namespace cudasift::demo {
namespace {

const cv::Scalar kGreen(80, 255, 80);
const cv::Scalar kRed(60, 60, 255);
const cv::Scalar kYellow(0, 220, 255);

// In short pieces, since a part of A may lie beyond B's horizon. `seen` is a point that does not.
void draw_outline(cv::Mat& in_b, cv::Size of_a, const cv::Matx33d& b_from_a, cv::Point2d seen,
                  int thickness) {
  constexpr int kPieces = 256;
  const double reach = 10.0 * std::max(in_b.cols, in_b.rows);
  const auto is_near = [&](cv::Point2d point) {
    return (b_from_a * point).z * (b_from_a * seen).z > 0 &&
           cv::norm(transfer(b_from_a, point)) < reach;
  };
  const std::array<cv::Point2d, 4> ends = corners(of_a);
  for (std::size_t side = 0; side < ends.size(); ++side) {
    const cv::Point2d step = (ends[(side + 1) % ends.size()] - ends[side]) / kPieces;
    for (int piece = 0; piece < kPieces; ++piece) {
      const cv::Point2d from = ends[side] + piece * step;
      if (!is_near(from) || !is_near(from + step)) continue;
      cv::line(in_b, transfer(b_from_a, from), transfer(b_from_a, from + step), kYellow, thickness,
               cv::LINE_AA);
    }
  }
}

}  // namespace

cv::Mat draw_pair(const cv::Mat& a, const cv::Mat& b, const collection::MatchEnds& ends,
                  const std::vector<std::uint8_t>& inliers,
                  const std::optional<cv::Matx33d>& b_from_a) {
  constexpr std::size_t kMaxLines = 60;  // More would hide the pictures.
  const cv::Point2f shift(a.cols, 0);
  cv::Mat picture = cv::Mat::zeros(std::max(a.rows, b.rows), a.cols + b.cols, CV_8UC3);
  cv::Mat right = picture(cv::Rect(shift, b.size()));
  cv::cvtColor(a, picture(cv::Rect({}, a.size())), cv::COLOR_GRAY2BGR);
  cv::cvtColor(b, right, cv::COLOR_GRAY2BGR);
  const int pen = 1 + picture.cols / 2500;

  std::vector<std::size_t> joined;
  for (std::size_t i = 0; i < ends.a.size(); ++i) {
    const bool inlier = !inliers.empty() && inliers[i] != 0;
    for (const cv::Point2f end : {ends.a[i], ends.b[i] + shift}) {
      cv::circle(picture, end, 2 * pen, inlier ? kGreen : kRed, cv::FILLED, cv::LINE_AA);
    }
    if (inlier || inliers.empty()) joined.push_back(i);
  }
  for (std::size_t k = 0; k < joined.size(); k += 1 + joined.size() / kMaxLines) {
    cv::line(picture, ends.a[joined[k]], ends.b[joined[k]] + shift, inliers.empty() ? kRed : kGreen,
             pen, cv::LINE_AA);
  }
  if (b_from_a) draw_outline(right, a.size(), *b_from_a, ends.a[joined.at(0)], 3 * pen);
  return picture;
}

}  // namespace cudasift::demo
