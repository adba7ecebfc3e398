#pragma once

#include <array>
#include <cstdint>

#include "base/fast_math.hpp"
#include "match/searcher.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::match {

/// Takes descriptors to a few small numbers, along the axes on which a set varies most. Two
/// outlines are never further apart than `furthest` says for their descriptors.
class Projection {
 public:
  static constexpr int kAxes = 32;
  /// The largest size of a number. Twice the product of this and its double fits 16 bits.
  static constexpr int kMost = 90;
  using Outline = std::array<std::int8_t, kAxes>;

  Projection(const DescriptorSet& set, cpu::InstructionSet instructions);

  Outline operator()(const std::uint8_t* descriptor) const {
    // Two sums, so that each product need not wait for the last.
    Numbers sums[2] = {};
    Row centred;
    for (int i = 0; i < kDescriptorBytes; ++i) centred[i] = descriptor[i] - mean_[i];
    for (int i = 0; i < kDescriptorBytes; i += 2) {
#pragma GCC unroll 2
      for (int half = 0; half < 2; ++half) {
#pragma omp simd
        for (int axis = 0; axis < kAxes; ++axis)
          sums[half][axis] += centred[i + half] * weights_[i + half][axis];
      }
    }
    Outline outline;
    for (int axis = 0; axis < kAxes; ++axis) {
      const float number = clamp<float>(sums[0][axis] + sums[1][axis], -kMost, kMost);
      outline[axis] = static_cast<std::int8_t>(round_to_int(number));
    }
    return outline;
  }

  /// Leaving out axes and clamping only bring outlines nearer. Rounding moves each number by half a
  /// step, so two outlines by the root of kAxes; the rest covers the floats' own errors.
  static float furthest(float distance) { return kScale * 1.001F * distance + sqrtf(kAxes) + 0.1F; }

 private:
  // At this scale, half the squared distance of any two SIFT descriptors fits 16 bits.
  static constexpr float kScale = 0.5F;
  using Row = std::array<float, kDescriptorBytes>;
  using Numbers = std::array<float, kAxes>;

  Row mean_{};
  std::array<Numbers, kDescriptorBytes> weights_{};
};

}  // namespace cudasift::match
