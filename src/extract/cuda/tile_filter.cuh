#pragma once

// A warp filters a strip of 16 x 64 pixels on the tensor cores; filter_tables.hpp has the method.
// It takes the input in slices of up to 64 columns. It filters a slice down the columns, and the
// result, still in registers, is the operand of the filter along the rows.

#include "extract/cuda/filter_tables.hpp"
#include "extract/cuda/tensor_core.cuh"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {

/// Lane 4g + t holds columns 2g and 2g + 1 of rows 4t to 4t + 3, in each of the strip's blocks.
inline constexpr int kPatchRows = 4;
inline constexpr int kPatchColumns = 2;

struct Patches {
  float at[kBlocksPerTile][kPatchRows][kPatchColumns];
};

/// The blocks of input in a slice.
inline constexpr int kSliceBlocks = 4;

struct SplitFragment {
  SquareFragment high;
  SquareFragment low;
};

/// The smallest product goes first, where rounding costs it least.
__device__ inline void accumulate(const SplitFragment& a, const SplitFragment& b,
                                  float (&sums)[2][4]) {
  accumulate(a.high, b.low, sums);
  accumulate(a.low, b.high, sums);
  accumulate(a.high, b.high, sums);
}

/// A tile's input in shared memory. A row is the high halves of its pixels, then the low ones.
struct SplitImage {
  __half* data;
  int width;

  /// Rows are an odd number of 16-byte pieces apart, so a matrix's rows use different banks.
  __host__ __device__ static constexpr int pitch_for(int width) { return 2 * width + kMatrixSide; }
  __device__ int pitch() const { return pitch_for(width); }
};

/// Finds one lane's share of any block of a filter's banded matrix.
class Weights {
 public:
  Weights() = default;
  __device__ Weights(const TableEntry* entries, const FilterTable& table, bool doubling) {
    const int lane = threadIdx.x % kWarpSize;
    const int distance = 2 * (lane % 4) - lane / 4 * (doubling ? 1 : 2);
    entries_ = entries + (distance & ~1) + (distance & 1) * table.odd_run;
  }

  /// The block whose first input and output have this entry. Its rows are the even outputs and then
  /// the odd ones.
  __device__ SplitFragment operator[](int entry) const {
    const auto load = [&](int part) {
      const auto* pairs = reinterpret_cast<const uint2*>(entries_ + entry + part);
      const uint2 left = pairs[0];
      const uint2 right = pairs[kBlock / 2];
      return SquareFragment{{as_pair(left.x), as_pair(left.y), as_pair(right.x), as_pair(right.y)}};
    };
    return {load(0), load(1)};
  }

 private:
  const TableEntry* entries_;
};

/// What a lane needs to filter any level of its strip.
struct StripInput {
  const __half* pixels;  ///< The address that it gives load_operand for the strip's first block.
  int width;             ///< The width of the SplitImage.
  Weights down;
  Weights across;
  bool doubles_across;
};

/// The whole warp must call its functions together.
class StripFilter {
 public:
  /// Filters the slice of input that starts at `column`, and adds it to the sums. `entry` is the
  /// table's entry for that column and the strip's first output.
  __device__ void add(const StripInput& input, const LevelBands& bands, int column, int blocks,
                      int entry) {
    static_assert(kSliceBlocks == 4);
    if (blocks >= 4) return add<4>(input, bands, column, entry);
    if (blocks == 3) return add<3>(input, bands, column, entry);
    if (blocks == 2) return add<2>(input, bands, column, entry);
    add<1>(input, bands, column, entry);
  }

  __device__ Patches plus(float offset) const {
    Patches patches;
#pragma unroll
    for (int block = 0; block < kBlocksPerTile; ++block) {
#pragma unroll
      for (int y = 0; y < kPatchRows; ++y) {
#pragma unroll
        for (int x = 0; x < kPatchColumns; ++x) {
          patches.at[block][y][x] = sums_[block][y % 2][2 * x + y / 2] + offset;
        }
      }
    }
    return patches;
  }

 private:
  template <int Blocks>
  __device__ void add(const StripInput& input, const LevelBands& bands, int column, int entry) {
    SplitFragment rows[Blocks];
    filter_down(input, bands.down, column, rows);
    if (input.doubles_across) return add_across<true>(input.across, bands, entry, rows);
    add_across<false>(input.across, bands, entry, rows);
  }

  template <int Blocks>
  __device__ static void filter_down(const StripInput& input, Band band, int column,
                                     SplitFragment (&rows)[Blocks]) {
    const int pitch = SplitImage::pitch_for(input.width);
    const __half* pixels = input.pixels + band.first * pitch + column;
    float sums[Blocks][2][4] = {};
    int entry = band.entry;
#pragma unroll 1
    do {
      const SplitFragment weights = input.down[entry];
#pragma unroll
      for (int block = 0; block < Blocks; ++block) {
        const __half* high = pixels + block * kBlock;
        accumulate(weights, {load_operand(high), load_operand(high + input.width)}, sums[block]);
      }
      pixels += kBlock * pitch;
      entry += kBlock;
    } while (entry != band.entry + kBlock * band.blocks);

    // The next product takes these sums as its second operand, with the even rows as one group of
    // eight and the odd rows as the other.
#pragma unroll
    for (int block = 0; block < Blocks; ++block) {
#pragma unroll
      for (int i = 0; i < 4; ++i) {
        const float* pixel = &sums[block][i % 2][i / 2 * 2];
        const SplitPair pair(pixel[0], pixel[1]);
        rows[block].high.at[i] = pair.high;
        rows[block].low.at[i] = pair.low;
      }
    }
  }

  // Goes by diagonals of the banded matrix, as all blocks on one are equal.
  template <bool Doubling, int Blocks>
  __device__ void add_across(const Weights& table, const LevelBands& bands, int entry,
                             const SplitFragment (&rows)[Blocks]) {
    constexpr int kStep = block_step(Doubling);
#pragma unroll
    for (int distance = (1 - kBlocksPerTile) * kStep; distance < Blocks * kBlock;
         distance += kStep) {
      if (static_cast<unsigned>(entry + distance - bands.least_entry) >=
          static_cast<unsigned>(bands.entry_count)) {
        continue;
      }
      const SplitFragment weights = table[entry + distance];
#pragma unroll
      for (int output = 0; output < kBlocksPerTile; ++output) {
        const int input = distance + output * kStep;
        if (input >= 0 && input < Blocks * kBlock && input % kBlock == 0) {
          accumulate(weights, rows[input / kBlock], sums_[output]);
        }
      }
    }
  }

  float sums_[kBlocksPerTile][2][4] = {};
};

}  // namespace cudasift::gpu
