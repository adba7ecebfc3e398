#pragma once

// The one filter loop of the pyramid, for rows and columns alike.

#include "sift/site.hpp"

namespace cudasift::gpu {

/// A thread's outputs: consecutive positions along the filter's axis, on two neighbouring lines.
struct Strip {
  float2 at[sift::kStripRows];
};

/// Shared memory holds pixels as quads: two positions along the filter's axis, each on two lines.
/// One load then serves up to 32 multiplications.
using Quad = float4;

// The inputs that a step of taps needs stay in a ring of registers. Unrolling one whole turn of the
// ring keeps its indices constant while the number of taps stays a run-time value.
template <int Phases>
__device__ __forceinline__ Strip filter_strip(const Quad* input, int stride, const float* weights,
                                              int taps) {
  constexpr int kStep = sift::kTapStep;
  constexpr int kSlots = sift::kStripRows / Phases / kStep + 1;
  float2 ring[kSlots * kStep];
  const auto load = [&](int slot) {
#pragma unroll
    for (int i = 0; i < kStep; i += 2) {
      const Quad quad = *input;
      input += stride;
      ring[slot * kStep + i] = make_float2(quad.x, quad.y);
      ring[slot * kStep + i + 1] = make_float2(quad.z, quad.w);
    }
  };
#pragma unroll
  for (int slot = 0; slot < kSlots - 1; ++slot) load(slot);

  Strip sums{};
  const float* const end = weights + taps;
  while (true) {
#pragma unroll
    for (int slot = 0; slot < kSlots; ++slot) {
      load((slot + kSlots - 1) % kSlots);
#pragma unroll
      for (int phase = 0; phase < Phases; ++phase) {
        const float4 packed = *reinterpret_cast<const float4*>(weights + phase * taps);
        const float step[kStep] = {packed.x, packed.y, packed.z, packed.w};
#pragma unroll
        for (int tap = 0; tap < kStep; ++tap) {
#pragma unroll
          for (int out = phase; out < sift::kStripRows; out += Phases) {
            const float2 in = ring[(slot * kStep + out / Phases + phase + tap) % (kSlots * kStep)];
            sums.at[out].x = fmaf(step[tap], in.x, sums.at[out].x);
            sums.at[out].y = fmaf(step[tap], in.y, sums.at[out].y);
          }
        }
      }
      weights += kStep;
      if (weights == end) return sums;
    }
  }
}

/// Strip number `strip` of a pair of lines, whose first tap is at `line` and whose quads are
/// `stride` apart.
__device__ __forceinline__ Strip filter_strip(bool doubling, const Quad* line, int stride,
                                              int strip, const float* weights, int taps) {
  constexpr int kQuads = sift::kStripRows / 2;
  return doubling ? filter_strip<2>(line + strip * (kQuads / 2) * stride, stride, weights, taps)
                  : filter_strip<1>(line + strip * kQuads * stride, stride, weights, taps);
}

}  // namespace cudasift::gpu
