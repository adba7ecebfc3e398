#pragma once

// The measure of "the same features" that the benchmark reports and the tests demand.

#include <cudasift/features.hpp>

namespace cudasift::demo {

struct Parity {
  /// The share of the larger set that pairs up one to one within 0.05 px, 1% of size, 1% of
  /// response and 1 degree.
  double paired = 1;
  /// The share of pairs in which no descriptor byte differs by more than 2.
  double alike = 1;

  bool holds() const { return paired >= 0.995 && alike >= 0.99; }
};

/// The order of the features plays no part. Descriptors are compared if both sets have them.
Parity measure_parity(const Features& ours, const Features& reference);

}  // namespace cudasift::demo
