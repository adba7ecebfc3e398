#pragma once

// The quick test for extrema, on differences of Gaussians that never leave the registers.
//
// It passes every extremum and a few more. Rounding to half precision keeps the order of values, so
// ties pass; so does a pixel that only a neighbour in another tile, or a diagonal one in another
// layer, beats. The fit tests exactly.

#include <cuda_fp16.h>

#include "cuda/launch.cuh"
#include "cuda/strip_filter.cuh"

namespace cudasift::gpu {

/// Two columns of a strip. The lanes of a warp hold a tile's width.
struct Differences {
  __half2 rows[sift::kStripRows];
};

__device__ inline Differences subtract(const Strip& coarser, const Strip& finer) {
  Differences differences;
#pragma unroll
  for (int y = 0; y < sift::kStripRows; ++y) {
    differences.rows[y] =
        __floats2half2_rn(coarser.at[y].x - finer.at[y].x, coarser.at[y].y - finer.at[y].y);
  }
  return differences;
}

/// The least and the greatest of some values, for each of two columns.
struct Bounds {
  __half2 low;
  __half2 high;

  __device__ Bounds with(Bounds other) const {
#if __CUDA_ARCH__ >= 800
    return {__hmin2(low, other.low), __hmax2(high, other.high)};
#else
    return {pick(__hlt2_mask(low, other.low), low, other.low),
            pick(__hgt2_mask(high, other.high), high, other.high)};
#endif
  }
  __device__ Bounds with(__half2 value) const { return with(Bounds{value, value}); }

  /// All ones in each half where `value` is at or beyond a bound.
  __device__ unsigned reached_by(__half2 value) const {
    return __hle2_mask(value, low) | __hge2_mask(value, high);
  }

  __device__ static __half2 pick(unsigned mask, __half2 where_set, __half2 elsewhere) {
    const unsigned bits = (reinterpret_cast<unsigned&>(where_set) & mask) |
                          (reinterpret_cast<unsigned&>(elsewhere) & ~mask);
    return reinterpret_cast<const __half2&>(bits);
  }
};

/// Of each pixel and its neighbours in the row. The whole warp must call it.
__device__ inline Bounds row_bounds(__half2 pair) {
  const __half2 left = __shfl_up_sync(kWholeWarp, pair, 1);
  const __half2 right = __shfl_down_sync(kWholeWarp, pair, 1);
  return Bounds{pair, pair}
      .with(__halves2half2(__high2half(left), __low2half(pair)))
      .with(__halves2half2(__high2half(pair), __low2half(right)));
}

/// One bit for each of the thread's pixels, in the order of sift::site_number. `above` and `below`
/// are the rows next to the strip. The whole warp must call it.
__device__ inline unsigned find_candidates(const Differences& finer, const Differences& layer,
                                           const Differences& coarser, __half2 above, __half2 below,
                                           float threshold) {
  const Bounds weak{__float2half2_rn(-threshold), __float2half2_rn(threshold)};
  unsigned strong = 0;
#pragma unroll
  for (const __half2 row : layer.rows) strong |= __hge2_mask(__habs2(row), weak.high);
  if (!__any_sync(kWholeWarp, strong != 0)) return 0;

  unsigned bits = 0;
  Bounds previous = row_bounds(above);
  Bounds current = row_bounds(layer.rows[0]);
#pragma unroll
  for (int y = 0; y < sift::kStripRows; ++y) {
    const Bounds next = row_bounds(y + 1 < sift::kStripRows ? layer.rows[y + 1] : below);
    const Bounds around =
        weak.with(previous).with(current).with(next).with(finer.rows[y]).with(coarser.rows[y]);
    bits |= around.reached_by(layer.rows[y]) & (1U << y | 1U << (16 + sift::kStripRows + y));
    previous = current;
    current = next;
  }
  return bits | bits >> 16;
}

}  // namespace cudasift::gpu
