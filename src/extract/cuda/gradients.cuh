#pragma once

#include "extract/sift/orientation.hpp"

namespace cudasift::gpu {

/// A run is this many pixels of a row, which a lane loads at once. It starts at a multiple of kRun.
inline constexpr int kRun = 4;

/// The runs that cover some pixels, counted from the row's start.
__device__ inline sift::Span runs_over(sift::Span pixels) {
  return {pixels.first / kRun, pixels.last / kRun};
}

/// A run of pixels with its neighbours.
struct Surroundings {
  float4 above;
  float4 run;
  float4 below;
  float left;
  float right;

  /// Gets ready to `descend` to the run at `pixels`.
  __device__ void start_above(const float* pixels, int pitch) {
    run = *reinterpret_cast<const float4*>(pixels - pitch);
    below = *reinterpret_cast<const float4*>(pixels);
  }

  /// Moves one row down, to the run at `pixels`.
  __device__ void descend(const float* pixels, int pitch) {
    above = run;
    run = below;
    below = *reinterpret_cast<const float4*>(pixels + pitch);
    left = pixels[-1];
    right = pixels[kRun];
  }

  /// Finite and meaningless for a pixel on or past the level's edge.
  __device__ sift::Gradient gradient(int pixel) const {
    const float row[] = {left, run.x, run.y, run.z, run.w, right};
    const float up[] = {above.x - below.x, above.y - below.y, above.z - below.z, above.w - below.w};
    return {row[pixel + 2] - row[pixel], up[pixel]};
  }
};

}  // namespace cudasift::gpu
