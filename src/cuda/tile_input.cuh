#pragma once

// Brings the pixels behind a tile into shared memory.

#include <cuda_pipeline_primitives.h>

#include "cuda/launch.cuh"
#include "cuda/strip_filter.cuh"

namespace cudasift::gpu {

inline constexpr int kTileWarps = sift::kTileSide / sift::kStripRows;
inline constexpr int kTileThreads = kTileWarps * kWarpSize;

/// Quads in a row of them. It is odd, so that lanes on consecutive rows use different banks.
__host__ __device__ constexpr int quad_pitch(int pixels) { return pixels / 2 | 1; }

/// Starts to copy the pairs of input rows `pairs` to `quads`, which are ordered for filtering along
/// the rows. A warp takes 8 quads of one pair at a time, a float for each lane.
__device__ inline void load_input(const sift::Plane& source, const sift::Axis& across,
                                  const sift::Axis& down, sift::Range pairs, Quad* quads) {
  const int lane = threadIdx.x % kWarpSize;
  const int warp = uniform(threadIdx.x / kWarpSize);
  const int width = across.filters->inputs(sift::kTileSide);
  const int pitch = 4 * quad_pitch(width);
  // The warp has at most 16 pairs, so each lane mirrors one of its rows for all.
  const int turns = ceil_div(pairs.size() - warp, kTileWarps);
  const sift::Axis::Pixels own =
      down.pixels(2 * (pairs.begin + warp + min(lane / 2, turns) * kTileWarps) + lane % 2);
  const bool upsamples = across.upsamples || down.upsamples;

  for (int left = 0; left < width; left += kWarpSize / 2) {
    const int x = left + lane / 2;
    const sift::Axis::Pixels column = across.pixels(x);
    const auto row = [&](int own_row, int turn) {
      return source.row(__shfl_sync(kWholeWarp, own_row, 2 * turn + lane % 2));
    };
    float* target = &quads->x + warp * pitch + 2 * left + lane;
    if (upsamples) {
#pragma unroll 4
      for (int turn = 0; turn < turns; ++turn) {
        const float* near = row(own.near, turn);
        const float* far = row(own.far, turn);
        const float value =
            sift::interpolate(sift::interpolate(near[column.near], far[column.near]),
                              sift::interpolate(near[column.far], far[column.far]));
        if (x < width) target[turn * kTileWarps * pitch] = value;
      }
    } else {
      for (int turn = 0; turn < turns; ++turn) {
        const float* pixel = row(own.near, turn) + column.near;
        if (x < width) {
          __pipeline_memcpy_async(target + turn * kTileWarps * pitch, pixel, sizeof(float));
        }
      }
    }
  }
}

/// Starts to copy the weights of a set of filters.
__device__ inline void load_weights(const float* bank, const sift::FilterSet& set, float* weights) {
  constexpr int kVector = sizeof(float4) / sizeof(float);
  for (int i = kVector * threadIdx.x; i < set.weights; i += kVector * kTileThreads) {
    __pipeline_memcpy_async(weights + i, bank + set.levels[0].offset + i, sizeof(float4));
  }
}

/// A barrier after which all copies that the block has started are visible.
__device__ inline void sync_with_loads() {
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

}  // namespace cudasift::gpu
