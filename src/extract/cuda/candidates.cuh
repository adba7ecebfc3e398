#pragma once

// The quick test for extrema, on differences of Gaussians that never leave the registers.
//
// It passes every extremum and a few more. Rounding to half precision keeps the order of values, so
// ties pass; so does a pixel that is beaten only from another tile, or in another layer from
// another lane. The fit tests exactly.

#include <cstdint>

#include "extract/cuda/tile_filter.cuh"
#include "extract/sift/site.hpp"

namespace cudasift::gpu {

/// Each __half2 holds the same pixel of two blocks: `pair` and `pair + kPairs`.
inline constexpr int kPairs = kBlocksPerTile / 2;

struct Differences {
  __half2 at[kPairs][kPatchRows][kPatchColumns];

  Differences() = default;
  __device__ Differences(const Patches& coarser, const Patches& finer) {
    for_each([&](int pair, int y, int x) {
      const auto in = [&](int block) { return coarser.at[block][y][x] - finer.at[block][y][x]; };
      at[pair][y][x] = __floats2half2_rn(in(pair), in(pair + kPairs));
    });
  }

  template <class Visit>
  __device__ static void for_each(Visit visit) {
#pragma unroll
    for (int i = 0; i < kPairs * kPatchRows * kPatchColumns; ++i) {
      visit(i / (kPatchRows * kPatchColumns), i / kPatchColumns % kPatchRows, i % kPatchColumns);
    }
  }

  /// A word of candidates has its bits by block, row and column. This gives the two bits of the two
  /// pixels in one __half2.
  __device__ static constexpr unsigned bits_of(int pair, int y, int x) {
    return 0x10001U << ((pair * kPatchRows + y) * kPatchColumns + x);
  }
};

/// The site behind a bit of the candidates' bitmap, which has one word for each layer and thread.
__device__ inline sift::Site candidate_site(const sift::Plan& plan, std::int64_t number) {
  const int bit = number % 32;
  const int thread = number % sift::kTilePixels / 32;
  const int lane = thread % kWarpSize;
  sift::Site site = sift::numbered_site(plan, number - number % sift::kTilePixels);
  site.y += thread / kWarpSize * kBlock + lane % 4 * kPatchRows + bit / kPatchColumns % kPatchRows;
  site.x +=
      bit / (kPatchRows * kPatchColumns) * kBlock + lane / 4 * kPatchColumns + bit % kPatchColumns;
  return site;
}

/// The least and the greatest of some values.
struct Bounds {
  __half2 low;
  __half2 high;

  __device__ static Bounds of(__half2 value) { return {value, value}; }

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
  __device__ Bounds with(__half2 value) const { return with(of(value)); }

  /// All ones in each half where `value` is at or beyond a bound.
  __device__ unsigned reached_by(__half2 value) const {
    return __hle2_mask(value, low) | __hge2_mask(value, high);
  }
};

/// Widens `start` to hold the patch's pixels in row `y` and in the rows next to it.
__device__ inline Bounds bounds_near(const Differences& layer, int pair, int y, Bounds start) {
  const auto row = [&](int index) {
    const __half2* pixels = layer.at[pair][clamp(index, 0, kPatchRows - 1)];
    return start.with(pixels[0]).with(pixels[1]);
  };
  return row(y - 1).with(row(y)).with(row(y + 1));
}

/// The first and the last row of each warp's strip.
struct Rims {
  struct alignas(16) Row {
    __half2 at[kPairs][kPatchColumns];
  };
  Row rows[2 * kBlocksPerTile][kBlock / kPatchColumns];
};

/// Follows a thread's pixels up the layers, holding only the last of them.
class CandidateSearch {
 public:
  /// Returns the candidates of the layer that it holds. The whole block must call it.
  __device__ std::uint32_t candidates(const Differences& coarser, Rims& rims) const {
    const Rims::Row rim = exchange(rims);
    if (!__any_sync(kWholeWarp, contenders_ != 0)) return 0;

    // The patches with a ring of neighbours. Beyond the tile they are 0, which beats no contender.
    __half2 ringed[kPairs][kPatchRows + 2][kPatchColumns + 2];
    Differences::for_each([&](int pair, int y, int x) {
      const __half2 value = ringed[pair][y + 1][x + 1] = layer_.at[pair][y][x];
      if (y == 0) {
        const __half2 below = __shfl_down_sync(kWholeWarp, value, 1);
        ringed[pair][kPatchRows + 1][x + 1] = is_bottom() ? rim.at[pair][x] : below;
      } else if (y == kPatchRows - 1) {
        const __half2 above = __shfl_up_sync(kWholeWarp, value, 1);
        ringed[pair][0][x + 1] = is_top() ? rim.at[pair][x] : above;
      }
    });
#pragma unroll
    for (int y = 0; y < kPatchRows + 2; ++y) fetch_sides(ringed[0][y], ringed[1][y]);

    unsigned extreme = 0;
    Differences::for_each([&](int pair, int y, int x) {
      const auto row = [&](int index) {
        const __half2* pixels = ringed[pair][index] + x;
        return Bounds::of(pixels[0]).with(pixels[1]).with(pixels[2]);
      };
      const Bounds around =
          row(y)
              .with(row(y + 1))
              .with(row(y + 2))
              .with(bounds_near(coarser, pair, y, Bounds::of(__float2half2_rn(0))));
      extreme |= around.reached_by(layer_.at[pair][y][x]) & Differences::bits_of(pair, y, x);
    });
    return extreme & contenders_;
  }

  /// Holds the next layer. `is_searched` says whether its candidates will be asked for.
  __device__ void advance(const Differences& coarser, bool is_searched, __half2 threshold) {
    contenders_ = 0;
    if (is_searched && __any_sync(kWholeWarp, reaches(coarser, threshold))) {
      Differences::for_each([&](int pair, int y, int x) {
        const Bounds finer = bounds_near(layer_, pair, y, {-threshold, threshold});
        contenders_ |= finer.reached_by(coarser.at[pair][y][x]) & Differences::bits_of(pair, y, x);
      });
    }
    layer_ = coarser;
  }

 private:
  __device__ static bool reaches(const Differences& layer, __half2 threshold) {
    Bounds size = Bounds::of(__float2half2_rn(0));
    Differences::for_each(
        [&](int pair, int y, int x) { size = size.with(__habs2(layer.at[pair][y][x])); });
    return __hge2_mask(size.high, threshold) != 0;
  }

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static bool is_top() { return lane() % 4 == 0; }
  __device__ static bool is_bottom() { return lane() % 4 == 3; }

  // Lanes at the strip's top and bottom get the row beyond it.
  __device__ Rims::Row exchange(Rims& rims) const {
    const int own = threadIdx.x / kWarpSize * 2 + (is_top() ? 0 : 1);
    const int other = own + (is_top() ? -1 : 1);
    Rims::Row row;
    Differences::for_each([&](int pair, int y, int x) {
      const __half2 value = layer_.at[pair][y][x];
      if (y == 0 || (y == kPatchRows - 1 && !is_top())) row.at[pair][x] = value;
    });
    __syncthreads();
    if (is_top() || is_bottom()) rims.rows[own][lane() / 4] = row;
    __syncthreads();
    return other >= 0 && other < 2 * kBlocksPerTile ? rims.rows[other][lane() / 4] : Rims::Row{};
  }

  // Fills both ends of one row of each pair. The outermost lanes pass their column on to the
  // neighbouring block, which is in the other pair.
  __device__ static void fetch_sides(__half2 (&even)[kPatchColumns + 2],
                                     __half2 (&odd)[kPatchColumns + 2]) {
    const auto from_left = [](__half2 column, __half2 across_blocks) {
      return __shfl_sync(kWholeWarp, lane() >= kWarpSize - 4 ? across_blocks : column, lane() - 4);
    };
    const auto from_right = [](__half2 column, __half2 across_blocks) {
      return __shfl_sync(kWholeWarp, lane() < 4 ? across_blocks : column, lane() + 4);
    };
    even[0] = from_left(even[2], as_pair(as_bits(odd[2]) << 16));
    odd[0] = from_left(odd[2], even[2]);
    even[3] = from_right(even[1], odd[1]);
    odd[3] = from_right(odd[1], as_pair(as_bits(even[1]) >> 16));
  }

  Differences layer_{};
  unsigned contenders_ = 0;  // Pixels that reach the threshold and beat the finer layer.
};

}  // namespace cudasift::gpu
