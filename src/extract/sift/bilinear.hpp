#pragma once

#include "base/fast_math.hpp"
#include "extract/sift/plan.hpp"

namespace cudasift::sift {

/// Reads a plane between its pixels. Past its edge, the pixels on the edge repeat.
class Bilinear {
 public:
  CUDASIFT_HD explicit Bilinear(const Plane& plane)
      : plane_(plane),
        right_(plane.width > 1 ? 1 : 0),
        down_(plane.height > 1 ? plane.pitch : 0),
        last_left_(greater(plane.width - 2, 0)),
        last_top_(greater(plane.height - 2, 0)),
        last_x_(static_cast<float>(plane.width - 1)),
        last_y_(static_cast<float>(plane.height - 1)) {}

  CUDASIFT_HD float operator()(float x, float y) const {
    x = clamp(x, 0.F, last_x_);
    y = clamp(y, 0.F, last_y_);
    const int left = lesser(static_cast<int>(x), last_left_);
    const int top = lesser(static_cast<int>(y), last_top_);
    const float* pixel = plane_.row(top) + left;
    const float across = x - static_cast<float>(left);
    const float upper = pixel[0] + across * (pixel[right_] - pixel[0]);
    const float lower = pixel[down_] + across * (pixel[down_ + right_] - pixel[down_]);
    return upper + (y - static_cast<float>(top)) * (lower - upper);
  }

 private:
  Plane plane_;
  int right_;  // The steps to a pixel's neighbours. A lone row or column is its own neighbour.
  int down_;
  int last_left_;
  int last_top_;
  float last_x_;
  float last_y_;
};

}  // namespace cudasift::sift
