#pragma once

// The essential matrices through five pairs (Nister 2004).
//
// The pairs leave E = x X + y Y + z Z + W. An essential matrix also has det E = 0 and
// 2 E E' E = trace(E E') E, which are ten cubics in x, y and z. Elimination turns those into three
// equations that are linear in x and y, and whose determinant is a polynomial of degree ten in z.

#include "geometry/models/epipolar.hpp"

namespace cudasift::geometry::five_point {

using Linear = float[4];      // x y z 1
using Quadratic = float[10];  // xx xy xz x yy yz y zz z 1
using Cubic = float[20];      // xxx yyy xxy xyy xxz xx yyz yy xyz xy, xzz xz x yzz yz y zzz zz z 1

CUDASIFT_HD void add_product(float factor, const Linear& p, const Linear& q, Quadratic& sum) {
  constexpr int kTerm[4][4] = {{0, 1, 2, 3}, {1, 4, 5, 6}, {2, 5, 7, 8}, {3, 6, 8, 9}};
  CUDASIFT_UNROLL
  for (int i = 0; i < 16; ++i) sum[kTerm[i / 4][i % 4]] += factor * p[i / 4] * q[i % 4];
}

CUDASIFT_HD void add_product(const Quadratic& p, const Linear& q, Cubic& sum) {
  constexpr int kTerm[10][4] = {{0, 2, 4, 5},     {2, 3, 8, 9},    {4, 8, 10, 11}, {5, 9, 11, 12},
                                {3, 1, 6, 7},     {8, 6, 13, 14},  {9, 7, 14, 15}, {10, 13, 16, 17},
                                {11, 14, 17, 18}, {12, 15, 18, 19}};
  CUDASIFT_UNROLL
  for (int i = 0; i < 40; ++i) sum[kTerm[i / 4][i % 4]] += p[i / 4] * q[i % 4];
}

/// Adds the ten cubics to `cubics`.
CUDASIFT_HD void add_constraints(const Matrix3f (&basis)[4], Cubic (&cubics)[10]) {
  Linear e[3][3];
  CUDASIFT_UNROLL
  for (int i = 0; i < 36; ++i) e[i / 12][i / 4 % 3][i % 4] = basis[i % 4](i / 12, i / 4 % 3);

  Quadratic half_trace = {};
  CUDASIFT_UNROLL
  for (int i = 0; i < 9; ++i) add_product(0.5F, e[i / 3][i % 3], e[i / 3][i % 3], half_trace);

  CUDASIFT_UNROLL
  for (int i = 0; i < 3; ++i) {
    Quadratic cofactor = {};
    add_product(1, e[1][(i + 1) % 3], e[2][(i + 2) % 3], cofactor);
    add_product(-1, e[1][(i + 2) % 3], e[2][(i + 1) % 3], cofactor);
    add_product(cofactor, e[0][i], cubics[9]);

    CUDASIFT_UNROLL
    for (int j = 0; j <= i; ++j) {
      Quadratic entry;  // Of the symmetric matrix E E' - trace(E E') I / 2.
      CUDASIFT_UNROLL
      for (int k = 0; k < 10; ++k) entry[k] = i == j ? -half_trace[k] : 0;
      CUDASIFT_UNROLL
      for (int k = 0; k < 3; ++k) add_product(1, e[i][k], e[j][k], entry);
      CUDASIFT_UNROLL
      for (int k = 0; k < 3; ++k) {
        add_product(entry, e[j][k], cubics[3 * i + k]);
        if (i != j) add_product(entry, e[i][k], cubics[3 * j + k]);
      }
    }
  }
}

/// One equation: the polynomials in z that multiply x, y and 1.
struct Equation {
  Polynomial<4> x;
  Polynomial<4> y;
  Polynomial<5> one;
};

/// Leaves each of the last six cubics with just one of the first ten terms. Those come in twos that
/// differ by a factor of z, so each two give an equation without them.
CUDASIFT_HD void eliminate(Cubic (&m)[10], Equation (&equations)[3]) {
  triangularise<9>(m);
  CUDASIFT_UNROLL
  for (int row = 9; row >= 4; --row) {
    const float inverse = 1 / m[row][row];
    CUDASIFT_UNROLL
    for (int column = 10; column < 20; ++column) {
      CUDASIFT_UNROLL
      for (int k = row + 1; k < 10; ++k) m[row][column] -= m[row][k] * m[k][column];
      m[row][column] *= inverse;
    }
  }
  CUDASIFT_UNROLL
  for (int i = 0; i < 3; ++i) {
    const Cubic& p = m[4 + 2 * i];
    const Cubic& q = m[5 + 2 * i];
    equations[i] = {{-q[10], p[10] - q[11], p[11] - q[12], p[12]},
                    {-q[13], p[13] - q[14], p[14] - q[15], p[15]},
                    {-q[16], p[16] - q[17], p[17] - q[18], p[18] - q[19], p[19]}};
  }
}

CUDASIFT_HD Polynomial<11> determinant(const Equation (&equations)[3]) {
  Polynomial<11> sum{};
  CUDASIFT_UNROLL
  for (int row = 0; row < 3; ++row) {
    const Equation& p = equations[(row + 1) % 3];
    const Equation& q = equations[(row + 2) % 3];
    Polynomial<7> cofactor{};
    CUDASIFT_UNROLL
    for (int i = 0; i < 16; ++i) {
      cofactor[i / 4 + i % 4] += p.x[i / 4] * q.y[i % 4] - p.y[i / 4] * q.x[i % 4];
    }
    CUDASIFT_UNROLL
    for (int i = 0; i < 35; ++i) sum[i / 5 + i % 5] += cofactor[i / 5] * equations[row].one[i % 5];
  }
  return sum;
}

/// Offers up to ten essential matrices, each of any scale.
template <class Offer>
CUDASIFT_HD void solve(const Rays (&sample)[5], const Offer& offer) {
  Matrix3f basis[4];
  epipolar_null_space(sample, basis);
  // The method fails for a solution with no part of Z and W. Plain motions, such as a sideways
  // step, come close to that in the basis as it is, so it is mirrored along no particular axis.
  constexpr float kMirror[4] = {0.7F, -0.5F, 0.1F, 0.5F};  // Of length 1.
  Matrix3f along = Matrix3f::Zero();
  CUDASIFT_UNROLL
  for (int i = 0; i < 4; ++i) along += kMirror[i] * basis[i];
  CUDASIFT_UNROLL
  for (int i = 0; i < 4; ++i) basis[i] -= 2 * kMirror[i] * along;

  Cubic cubics[10] = {};
  add_constraints(basis, cubics);
  Equation equations[3];
  eliminate(cubics, equations);

  const RealRoots found(determinant(equations));
  for (int i = 0; i < found.count; ++i) {
    const float s = found.roots[i].x();
    const float c = found.roots[i].y();
    Matrix3f at_root;
    CUDASIFT_UNROLL
    for (int row = 0; row < 3; ++row) {
      const Equation& equation = equations[row];
      at_root.row(row) = unit(
          {evaluate(equation.x, s, c), evaluate(equation.y, s, c), evaluate(equation.one, s, c)});
    }
    const Vector3f n = null_vector(at_root);  // A multiple of (c x, c y, 1).
    offer(n.x() * basis[0] + n.y() * basis[1] + n.z() * (s * basis[2] + c * basis[3]));
  }
}

}  // namespace cudasift::geometry::five_point
