#pragma once

// A warp filters a strip of 16 x 64 pixels on the tensor cores; filter_tables.hpp has the method.
// For each 16 columns of input it filters down the columns, and the result, still in registers, is
// the operand of the filter along the rows.

#include "cuda/filter_tables.hpp"
#include "cuda/launch.cuh"
#include "cuda/tensor_core.cuh"

namespace cudasift::gpu {

/// Lane 4g + t holds columns 2g and 2g + 1 of rows 4t to 4t + 3, in each of the strip's blocks.
inline constexpr int kPatchRows = 4;
inline constexpr int kPatchColumns = 2;

struct Patches {
  float at[kBlocksPerTile][kPatchRows][kPatchColumns];
};

/// Two floats as their high halves and their low halves.
struct SplitPair {
  __half2 high;
  __half2 low;

  __device__ SplitPair(float first, float second)
      : high(__floats2half2_rn(first, second)),
        low(__floats2half2_rn(first - __low2float(high), second - __high2float(high))) {}
};

struct SplitFragment {
  SquareFragment high;
  SquareFragment low;
};

/// A tile's input in shared memory. A row is the high halves of its pixels, then the low ones.
struct SplitImage {
  __half* data;
  int width;

  /// Rows are an odd number of 16-byte pieces apart, so a matrix's rows use different banks.
  __host__ __device__ static constexpr int pitch_for(int width) { return 2 * width + kMatrixSide; }
  __device__ int pitch() const { return pitch_for(width); }
};

/// One lane's way into a table.
class Weights {
 public:
  Weights() = default;
  __device__ Weights(const TableEntry* entries, const FilterTable& table, bool doubling) {
    const int lane = threadIdx.x % kWarpSize;
    const int distance = 2 * (lane % 4) - lane / 4 * (doubling ? 1 : 2);
    entries_ = entries + (distance & ~1) + (distance & 1) * table.odd_run;
  }

  /// Adds the block whose first input and output have this entry, times those 16 inputs on 16
  /// lines. The sums' rows are the even outputs and then the odd ones.
  __device__ void apply(int entry, const SplitFragment& inputs, float (&sums)[2][4]) const {
    const auto load = [&](int part) {
      const auto* pairs = reinterpret_cast<const uint2*>(entries_ + entry + part);
      const uint2 left = pairs[0];
      const uint2 right = pairs[kBlock / 2];
      return SquareFragment{{as_pair(left.x), as_pair(left.y), as_pair(right.x), as_pair(right.y)}};
    };
    const SplitFragment block{load(0), load(1)};
    accumulate(block.high, inputs.low, sums);
    accumulate(block.low, inputs.high, sums);
    accumulate(block.high, inputs.high, sums);
  }

 private:
  const TableEntry* entries_;
};

/// What a lane needs to filter any level of its strip.
struct StripInput {
  const __half* pixels;  ///< Its place in load_operand, for the strip's first block of input.
  int width;             ///< Of the SplitImage.
  Weights down;
  Weights across;
  int step_across;
};

/// The whole warp must call its functions together.
class StripFilter {
 public:
  /// Adds what the block of input at `column` gives. Its entry is for the first output.
  __device__ void add(const StripInput& input, const LevelBands& bands, int column, int entry) {
    const int pitch = SplitImage::pitch_for(input.width);
    const __half* pixels = input.pixels + bands.down.first * pitch + column;
    float columns[2][4] = {};
    int down = bands.down.entry;
#pragma unroll 1
    do {
      input.down.apply(down, {load_operand(pixels), load_operand(pixels + input.width)}, columns);
      pixels += kBlock * pitch;
      down += kBlock;
    } while (down != bands.down.entry + kBlock * bands.down.blocks);

    // As the next product's lines, the even rows are one group and the odd rows the other.
    SplitFragment rows;
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      const SplitPair pair(columns[i % 2][i / 2 * 2], columns[i % 2][i / 2 * 2 + 1]);
      rows.high.at[i] = pair.high;
      rows.low.at[i] = pair.low;
    }
#pragma unroll
    for (int block = 0; block < kBlocksPerTile; ++block, entry -= input.step_across) {
      if (static_cast<unsigned>(entry - bands.least_entry) <
          static_cast<unsigned>(bands.entry_count)) {
        input.across.apply(entry, rows, sums_[block]);
      }
    }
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
  float sums_[kBlocksPerTile][2][4] = {};
};

}  // namespace cudasift::gpu
