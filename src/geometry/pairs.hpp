#pragma once

// Matches as pairs of points, and random draws among them.

#include <cstdint>

#include "base/pair_errors.hpp"

namespace cudasift::geometry {

/// Pairs in a shuffled order, so that the first few stand for all. One that cannot be used is NaN.
struct Pairs {
  const Pair* data;
  int count;
  /// For each, the reciprocal of its relative variance. Only refinement needs them.
  const float* precisions = nullptr;

  CUDASIFT_HD Pair operator[](int index) const { return data[index]; }
  CUDASIFT_HD Pairs first(int most) const { return {data, lesser(count, most), precisions}; }
};

/// A random word for each value: Wellons's "lowbias32" mixer.
CUDASIFT_HD std::uint32_t hash(std::uint32_t value) {
  value = (value ^ value >> 16) * 0x7FEB352DU;
  value = (value ^ value >> 15) * 0x846CA68BU;
  return value ^ value >> 16;
}

/// Scales a random word to an integer below `bound`.
CUDASIFT_HD int below(int bound, std::uint32_t random) {
  return static_cast<int>(static_cast<std::uint64_t>(bound) * random >> 32);
}

/// Random pairs that follow from a seed and a sample's number alone, so any thread can draw them.
class Sampler {
 public:
  CUDASIFT_HD Sampler(const Pairs& pool, std::uint32_t seed, int sample)
      : pool_(pool), counter_(hash(hash(seed) + sample)) {}

  /// No pair comes twice. The pool must have at least N.
  template <int N>
  CUDASIFT_HD void draw(Pair (&sample)[N]) {
    int drawn[N];  // In rising order.
    CUDASIFT_UNROLL
    for (int i = 0; i < N; ++i) {
      int index = below(pool_.count - i, hash(counter_++));
      CUDASIFT_UNROLL
      for (int j = 0; j < i; ++j) index += index >= drawn[j] ? 1 : 0;
      sample[i] = pool_[index];
      CUDASIFT_UNROLL
      for (int j = 0; j < i; ++j) {
        const int earlier = drawn[j];
        drawn[j] = lesser(earlier, index);
        index = greater(earlier, index);
      }
      drawn[i] = index;
    }
  }

 private:
  Pairs pool_;
  std::uint32_t counter_;
};

}  // namespace cudasift::geometry
