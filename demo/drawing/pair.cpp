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

// A line from edge to edge, and a ring around the point that should lie on it.
void draw_epipolar_line(cv::Mat& image, cv::Point2d point, const cv::Point3d& line,
                        const cv::Scalar& colour, int pen) {
  const cv::Point2d normal(line.x, line.y);
  const double length = cv::norm(normal);
  if (!(length > 0)) return;  // The point in the other image is the epipole.
  const cv::Point2d foot = point - normal * (normal.dot(point) + line.z) / (length * length);
  const cv::Point2d along = cv::Point2d(-normal.y, normal.x) * (image.cols + image.rows) / length;
  cv::line(image, foot - along, foot + along, colour, pen, cv::LINE_AA);
  cv::circle(image, point, 4 * pen, colour, pen, cv::LINE_AA);
}

// `inliers` are taken from the top of A to its bottom, so that their lines spread out.
void draw_epipolar_lines(cv::Mat& left, cv::Mat& right, const cv::Matx33d& b_from_a,
                         const MatchEnds& ends, std::vector<std::size_t> inliers, int pen) {
  const cv::Scalar colours[] = {{0, 220, 255}, {255, 200, 0}, {255, 80, 255}, {0, 130, 255}};
  constexpr std::size_t kLines = 12;
  std::sort(inliers.begin(), inliers.end(),
            [&](std::size_t i, std::size_t j) { return ends.a[i].y < ends.a[j].y; });
  for (std::size_t k = 0; k < kLines; ++k) {
    const std::size_t i = inliers[(inliers.size() - 1) * k / (kLines - 1)];
    const cv::Point2d a = ends.a[i];
    const cv::Point2d b = ends.b[i];
    draw_epipolar_line(left, a, b_from_a.t() * b, colours[k % std::size(colours)], pen);
    draw_epipolar_line(right, b, b_from_a * a, colours[k % std::size(colours)], pen);
  }
}

}  // namespace

cv::Mat draw_pair(const cv::Mat& a, const cv::Mat& b, const MatchEnds& ends,
                  const std::optional<Fit>& fit) {
  constexpr std::size_t kMaxLines = 60;  // More would hide the pictures.
  const cv::Point2f shift(a.cols, 0);
  cv::Mat picture = cv::Mat::zeros(std::max(a.rows, b.rows), a.cols + b.cols, CV_8UC3);
  cv::Mat right = picture(cv::Rect(shift, b.size()));
  cv::Mat left = picture(cv::Rect({}, a.size()));
  cv::cvtColor(a, left, cv::COLOR_GRAY2BGR);
  cv::cvtColor(b, right, cv::COLOR_GRAY2BGR);
  const int pen = 1 + picture.cols / 2500;

  std::vector<std::size_t> joined;
  for (std::size_t i = 0; i < ends.a.size(); ++i) {
    const bool inlier = fit && fit->inliers[i] != 0;
    for (const cv::Point2f end : {ends.a[i], ends.b[i] + shift}) {
      cv::circle(picture, end, 2 * pen, inlier ? kGreen : kRed, cv::FILLED, cv::LINE_AA);
    }
    if (inlier || !fit) joined.push_back(i);
  }
  const cv::Matx33d b_from_a = fit ? cv::Matx33d(fit->b_from_a.data()) : cv::Matx33d();
  if (fit && is_epipolar(fit->kind)) {
    draw_epipolar_lines(left, right, b_from_a, ends, joined, 2 * pen);
    return picture;
  }
  for (std::size_t k = 0; k < joined.size(); k += 1 + joined.size() / kMaxLines) {
    cv::line(picture, ends.a[joined[k]], ends.b[joined[k]] + shift, fit ? kGreen : kRed, pen,
             cv::LINE_AA);
  }
  if (fit) draw_outline(right, a.size(), b_from_a, ends.a[joined.at(0)], 3 * pen);
  return picture;
}

}  // namespace cudasift::demo
