#pragma once

// The quick test for extrema, on differences of Gaussians that never leave the registers.
//
// It passes every extremum and a few more. Rounding to half precision keeps the order of values, so
// ties pass; so does a pixel that only a neighbour in another tile, or a diagonal one in another
// layer, beats. The fit tests exactly.

#include <cuda_fp16.h>

#include <cstdint>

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

__device__ inline unsigned as_bits(__half2 pair) { return reinterpret_cast<unsigned&>(pair); }
__device__ inline __half2 as_pair(unsigned bits) { return reinterpret_cast<__half2&>(bits); }

/// The least and the greatest of some values, for each of two columns.
struct Bounds {
  __half2 low;
  __half2 high;

  __device__ Bounds with(Bounds other) const {
#if __CUDA_ARCH__ >= 800
    return {__hmin2(low, other.low), __hmax2(high, other.high)};
#else
    const auto pick = [](unsigned mask, __half2 a, __half2 b) {
      return as_pair((as_bits(a) & mask) | (as_bits(b) & ~mask));
    };
    return {pick(__hlt2_mask(low, other.low), low, other.low),
            pick(__hgt2_mask(high, other.high), high, other.high)};
#endif
  }
  __device__ Bounds with(__half2 value) const { return with(Bounds{value, value}); }
};

/// Of each pixel and its neighbours in the row. The whole warp must call it.
__device__ inline Bounds row_bounds(__half2 pair) {
  const __half2 left = __shfl_up_sync(kWholeWarp, pair, 1);
  const __half2 right = __shfl_down_sync(kWholeWarp, pair, 1);
  return Bounds{pair, pair}
      .with(__halves2half2(__high2half(left), __low2half(pair)))
      .with(__halves2half2(__high2half(pair), __low2half(right)));
}

/// Follows a thread's pixels up the layers, holding only the last of them.
class CandidateSearch {
 public:
  __device__ __half2 top_row() const { return layer_.rows[0]; }
  __device__ __half2 bottom_row() const { return layer_.rows[sift::kStripRows - 1]; }

  /// The held layer's candidates: a bit for each pixel, in the order of sift::site_number. `above`
  /// and `below` are its rows next to the strip. The whole warp must call it.
  __device__ std::uint16_t candidates(const Differences& coarser, __half2 above,
                                      __half2 below) const {
    if (!__any_sync(kWholeWarp, contenders_ != 0)) return 0;
    unsigned extreme = 0;
    Bounds previous = row_bounds(above);
    Bounds current = row_bounds(top_row());
#pragma unroll
    for (int y = 0; y < sift::kStripRows; ++y) {
      const Bounds next = row_bounds(y + 1 < sift::kStripRows ? layer_.rows[y + 1] : below);
      const Bounds around = previous.with(current).with(next).with(coarser.rows[y]);
      const __half2 centre = layer_.rows[y];
      extreme |= (__hle2_mask(centre, around.low) | __hge2_mask(centre, around.high)) & bits_of(y);
      previous = current;
      current = next;
    }
    extreme &= contenders_;
    return extreme | extreme >> 16;
  }

  /// Holds the next layer. `is_searched` says whether its candidates will be asked for.
  __device__ void advance(const Differences& coarser, bool is_searched, __half2 threshold) {
    contenders_ = 0;
    if (is_searched) {
#pragma unroll
      for (int y = 0; y < sift::kStripRows; ++y) {
        // Turning both by the pixel's sign treats a minimum as a maximum.
        constexpr unsigned kSigns = 0x80008000;
        const __half2 finer =
            as_pair(as_bits(layer_.rows[y]) ^ (as_bits(coarser.rows[y]) & kSigns));
        const __half2 rival = Bounds{finer, finer}.with(threshold).high;
        contenders_ |= __hge2_mask(__habs2(coarser.rows[y]), rival) & bits_of(y);
      }
    }
    layer_ = coarser;
  }

 private:
  // A row's two bits, each in its column's half of a word.
  __device__ static constexpr unsigned bits_of(int y) {
    return 1U << y | 1U << (16 + sift::kStripRows + y);
  }

  Differences layer_{};
  unsigned contenders_ = 0;  // Pixels that reach the threshold and beat the finer layer.
};

}  // namespace cudasift::gpu
