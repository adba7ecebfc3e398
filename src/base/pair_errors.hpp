#pragma once

// How far a 3x3 matrix is from explaining a pair of points. A `Matrix` is anything with
// `operator()(row, column)`. All is in scalars, so that loops over pairs vectorise. A matrix of
// zeros gives NaN, which fails every test for an inlier.

#include "base/fast_math.hpp"

namespace cudasift {

/// The two ends of a match.
struct alignas(16) Pair {
  float ax, ay, bx, by;
};

CUDASIFT_HD float reciprocal(float value) { return fast_divide(1, value); }
CUDASIFT_HD double reciprocal(double value) { return 1 / value; }

/// Where a homography takes a pair's point in A, and what is missing from there to its point in B.
template <class Scalar>
struct Transfer {
  Scalar x, y, dx, dy;

  template <class Matrix>
  CUDASIFT_HD Transfer(const Matrix& h, const Pair& pair) {
    const Scalar scale = reciprocal(h(2, 2) + h(2, 0) * pair.ax + h(2, 1) * pair.ay);
    x = (h(0, 2) + h(0, 0) * pair.ax + h(0, 1) * pair.ay) * scale;
    y = (h(1, 2) + h(1, 0) * pair.ax + h(1, 1) * pair.ay) * scale;
    dx = pair.bx - x;
    dy = pair.by - y;
  }

  CUDASIFT_HD Scalar squared_error() const { return dx * dx + dy * dy; }
};

/// The product b' F a, which is 0 for a pair that fits, and its slope by each coordinate. Their
/// ratio is Sampson's distance: to first order, how far the points must move to fit.
template <class Scalar>
struct EpipolarProduct {
  Scalar by_ax, by_ay, by_bx, by_by, value;

  template <class Matrix>
  CUDASIFT_HD EpipolarProduct(const Matrix& f, const Pair& pair)
      : by_ax(f(2, 0) + f(0, 0) * pair.bx + f(1, 0) * pair.by),
        by_ay(f(2, 1) + f(0, 1) * pair.bx + f(1, 1) * pair.by),
        by_bx(f(0, 2) + f(0, 0) * pair.ax + f(0, 1) * pair.ay),
        by_by(f(1, 2) + f(1, 0) * pair.ax + f(1, 1) * pair.ay),
        value(f(2, 2) + f(2, 0) * pair.ax + f(2, 1) * pair.ay + by_bx * pair.bx + by_by * pair.by) {
  }

  CUDASIFT_HD Scalar squared_slope() const {
    return by_ax * by_ax + by_ay * by_ay + by_bx * by_bx + by_by * by_by;
  }
  CUDASIFT_HD Scalar squared_error() const { return value * value * reciprocal(squared_slope()); }
};

}  // namespace cudasift
