#pragma once

// The algebra that the solvers share. Eigen's decompositions run only on the host, and pivot, which
// would move a GPU thread's matrix out of its registers. These never index by a value.

#include <Eigen/Core>

#include <cmath>
#include <cstdint>

#include "base/pair_errors.hpp"
#include "geometry/team.hpp"

namespace cudasift::geometry {

using Eigen::Matrix3d;
using Eigen::Matrix3f;
using Eigen::Vector2f;
using Eigen::Vector3f;

/// From its entries, row by row. Eigen's own constructor from lists runs only on the host.
template <int Height, int Width, class Scalar = float>
CUDASIFT_HD Eigen::Matrix<Scalar, Height, Width> matrix_of(
    const std::array<Scalar, Height * Width>& entries) {
  return Eigen::Map<const Eigen::Matrix<Scalar, Height, Width, Eigen::RowMajor>>(entries.data());
}

/// Eigen's own comes with its whole geometry module, which is slow to compile.
CUDASIFT_HD Vector3f cross(const Vector3f& a, const Vector3f& b) {
  return {a.y() * b.z() - a.z() * b.y(), a.z() * b.x() - a.x() * b.z(),
          a.x() * b.y() - a.y() * b.x()};
}

/// The matrix of `cross(v, ...)`.
template <class Scalar>
CUDASIFT_HD Eigen::Matrix<Scalar, 3, 3> cross_matrix(const Eigen::Matrix<Scalar, 3, 1>& v) {
  return matrix_of<3, 3, Scalar>({0, -v.z(), v.y(), v.z(), 0, -v.x(), -v.y(), v.x(), 0});
}

/// NaN for a vector of zeros, so that a degenerate sample ends in no estimate.
CUDASIFT_HD Vector3f unit(const Vector3f& v) { return v * reciprocal(fast_sqrt(v.squaredNorm())); }

CUDASIFT_HD Vector3f longest(const Vector3f& a, const Vector3f& b, const Vector3f& c) {
  const Vector3f of_two = a.squaredNorm() > b.squaredNorm() ? a : b;
  return of_two.squaredNorm() > c.squaredNorm() ? of_two : c;
}

/// The unit vector that a matrix of rank 2 takes to zero.
CUDASIFT_HD Vector3f null_vector(const Matrix3f& m) {
  return unit(
      longest(cross(m.row(0), m.row(1)), cross(m.row(1), m.row(2)), cross(m.row(2), m.row(0))));
}

/// Reflects the rows until the first `Steps` columns are upper triangular (Householder). What is
/// left below their diagonal has no meaning.
template <int Steps, int Height, int Width>
CUDASIFT_HD void triangularise(float (&m)[Height][Width]) {
  CUDASIFT_UNROLL
  for (int k = 0; k < Steps; ++k) {
    float squares = 0;
    CUDASIFT_UNROLL
    for (int row = k; row < Height; ++row) squares += m[row][k] * m[row][k];
    const float length = copysignf(sqrtf(squares), m[k][k]);
    m[k][k] += length;  // The column is now the mirror's normal.
    const float scale = 1 / (length * m[k][k]);

    float along[Width] = {};
    CUDASIFT_UNROLL
    for (int row = k; row < Height; ++row) {
      CUDASIFT_UNROLL
      for (int column = k + 1; column < Width; ++column)
        along[column] += m[row][k] * m[row][column];
    }
    CUDASIFT_UNROLL
    for (int row = k; row < Height; ++row) {
      const float share = scale * m[row][k];
      CUDASIFT_UNROLL
      for (int column = k + 1; column < Width; ++column) m[row][column] -= share * along[column];
    }
    m[k][k] = -length;
  }
}

/// A polynomial's coefficients, the highest power first.
template <std::size_t N>
using Polynomial = std::array<float, N>;

/// `p(s / c)` times c to its degree, which stays finite where the ratio does not.
template <std::size_t N>
CUDASIFT_HD float evaluate(const Polynomial<N>& p, float s, float c = 1) {
  float value = p[0];
  float power = 1;
  CUDASIFT_UNROLL
  for (std::size_t k = 1; k < N; ++k) value = value * s + p[k] * (power *= c);
  return value;
}

/// Calls `take(root)` for each change of sign from -1 to 1 that a grid shows. It misses two roots
/// within one step of it, which noise could as well have made complex. Sturm's sequences would find
/// those, but fail in floats.
template <std::size_t N, class Take>
CUDASIFT_HD void for_each_small_root(const Polynomial<N>& p, const Take& take) {
  constexpr int kSteps = 63;
  constexpr float kStep = 2.0F / kSteps;
  constexpr int kHalvings = 6;
  std::uint64_t signs = 0;
  for (int i = 0; i <= kSteps; ++i) {
    signs |= static_cast<std::uint64_t>(evaluate(p, i * kStep - 1) < 0) << i;
  }
  // By set bits, so that the lanes of a warp each work on a root at the same time.
  for (std::uint64_t changes = (signs ^ signs >> 1) << 1 >> 1; changes != 0;
       changes &= changes - 1) {
    const int step = lowest_bit(changes);
    const bool rises = (signs >> step & 1) != 0;
    float low = step * kStep - 1;
    float width = kStep;
    for (int halving = 0; halving < kHalvings; ++halving) {
      width /= 2;
      low += (evaluate(p, low + width) < 0) == rises ? width : 0;
    }
    const float at_low = evaluate(p, low);
    take(low + width * clamp(fast_divide(at_low, at_low - evaluate(p, low + width)), 0.0F, 1.0F));
  }
}

/// The real roots, each as a pair (s, c) within [-1, 1] whose ratio it is.
template <std::size_t N>
struct RealRoots {
  Vector2f roots[N - 1];
  int count = 0;

  CUDASIFT_HD explicit RealRoots(const Polynomial<N>& p) {
    for (int is_large = 0; is_large < 2; ++is_large) {
      Polynomial<N> half;  // Read backwards, a polynomial has the reciprocals for its roots.
      CUDASIFT_UNROLL
      for (std::size_t k = 0; k < N; ++k) half[k] = is_large != 0 ? p[N - 1 - k] : p[k];
      for_each_small_root(half, [&](float root) {
        // Rounding can give a polynomial that is nearly zero any number of changes.
        if (count == static_cast<int>(N - 1)) return;
        roots[count++] = is_large != 0 ? Vector2f(1, root) : Vector2f(root, 1);
      });
    }
  }
};

/// The normal equations of a least-squares step in N unknowns, as sums: row by row, the lower
/// triangle of J'J, and then J'r.
template <int N>
struct NormalEquations {
  static constexpr int kTerms = N * (N + 3) / 2;

  CUDASIFT_HD static constexpr int at(int row, int column) { return row * (row + 1) / 2 + column; }

  /// What one residual adds.
  CUDASIFT_HD static Sums<kTerms> terms(float weight, const Sums<N>& slopes, float residual) {
    Sums<kTerms> terms;
    CUDASIFT_UNROLL
    for (int column = 0; column < N; ++column) {
      const float weighted = weight * slopes[column];
      CUDASIFT_UNROLL
      for (int row = column; row < N; ++row) terms[at(row, column)] = weighted * slopes[row];
      terms[at(N, column)] = weighted * residual;
    }
    return terms;
  }

  /// The step that cancels the residuals, by elimination. False where they do not decide one.
  template <std::size_t Size>
  CUDASIFT_HD static bool solve(Sums<Size> m, Sums<N>& step) {
    // Above the rounding of the sums, so that a direction that no pair decides is left alone.
    constexpr float kDamping = 2e-6F;
    float trace = 0;
    CUDASIFT_UNROLL
    for (int k = 0; k < N; ++k) trace += m[at(k, k)];
    bool is_positive = true;
    CUDASIFT_UNROLL
    for (int k = 0; k < N; ++k) {
      const float pivot = m[at(k, k)] + kDamping / N * trace;
      is_positive &= pivot > 0 && pivot < INFINITY;
      const float inverse = reciprocal(pivot);
      CUDASIFT_UNROLL
      for (int row = N; row > k; --row) {
        const float share = m[at(row, k)] * inverse;
        CUDASIFT_UNROLL
        for (int column = k + 1; column < N; ++column) {
          if (column <= row) m[at(row, column)] -= share * m[at(column, k)];
        }
        m[at(row, k)] = share;
      }
    }
    CUDASIFT_UNROLL
    for (int k = N - 1; k >= 0; --k) {
      step[k] = -m[at(N, k)];
      CUDASIFT_UNROLL
      for (int row = k + 1; row < N; ++row) step[k] -= m[at(row, k)] * step[row];
    }
    return is_positive;
  }
};

}  // namespace cudasift::geometry
