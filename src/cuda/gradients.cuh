#pragma once

#include "sift/orientation.hpp"

namespace cudasift::gpu {

/// A lane takes this many pixels of a row at once, from a multiple of this number on.
inline constexpr int kRun = 4;

/// The gradients of a run, from three vector loads and two single ones. Those of pixels on or past
/// the level's edge are finite and meaningless.
struct GradientRun {
  sift::Gradient at[kRun];

  __device__ GradientRun(const float* pixels, int pitch) {
    const float4 above = *reinterpret_cast<const float4*>(pixels - pitch);
    const float4 row = *reinterpret_cast<const float4*>(pixels);
    const float4 below = *reinterpret_cast<const float4*>(pixels + pitch);
    at[0] = {row.y - pixels[-1], above.x - below.x};
    at[1] = {row.z - row.x, above.y - below.y};
    at[2] = {row.w - row.y, above.z - below.z};
    at[3] = {pixels[kRun] - row.z, above.w - below.w};
  }
};

/// The runs that cover some pixels, counted from the row's start.
__device__ inline sift::Span runs_over(sift::Span pixels) {
  return {pixels.first / kRun, pixels.last / kRun};
}

}  // namespace cudasift::gpu
