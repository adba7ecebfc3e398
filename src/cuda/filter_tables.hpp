#pragma once

// A filter along one axis is a product with a banded matrix, which the tensor cores take in blocks
// of 16 outputs by 16 inputs. Such a block depends only on how far it lies from the diagonal, so
// every lane finds its share of any block in one short table.
//
// Tensor cores multiply halves. Weights and pixels are therefore split into a high and a low half,
// which together hold 22 bits, and the three products that matter are summed as floats.

#include <cstdint>
#include <vector>

#include "sift/plan.hpp"

namespace cudasift::gpu {

inline constexpr int kBlock = 16;
inline constexpr int kBlocksPerTile = sift::kTileSide / kBlock;
/// Shared memory is read in matrices of this side, which must start on a multiple of it.
inline constexpr int kMatrixSide = 8;

/// The inputs that a block of outputs moves on by.
CUDASIFT_HD constexpr int block_step(bool doubling) { return doubling ? kBlock / 2 : kBlock; }

/// What an even and the next odd output take from two neighbouring inputs, as halves. Where those
/// lie d after the even output's first tap, for even d, entry d has the high halves and entry d + 1
/// the low ones. Doubling also has odd distances, which make a second such run.
struct alignas(8) TableEntry {
  std::uint16_t weights[2][2];
};

/// The blocks of input that some blocks of output need.
struct Band {
  std::int16_t first;  ///< Its first input, in the tile.
  std::int16_t blocks;
  std::int16_t entry;  ///< For that input and the first output.
};

struct LevelBands {
  Band down;    ///< For one block of outputs.
  Band across;  ///< For a tile's width.
  /// Blocks with other entries are all zeros.
  std::int16_t least_entry;
  std::int16_t entry_count;
};

/// The table of one set of filters.
struct FilterTable {
  int first;    ///< Among all tables' entries.
  int size;     ///< Even.
  int odd_run;  ///< From the entry for a distance d to that for d + 1.
  LevelBands levels[sift::kMaxLevels];
};

/// What the kernel takes by value.
struct TileFilters {
  sift::FilterSets sets;  ///< With leads and trails that cover whole blocks.
  FilterTable tables[sift::kFilterKinds];
};

struct FilterTables {
  explicit FilterTables(const Options& options);

  TileFilters filters{};
  std::vector<TableEntry> entries;
};

}  // namespace cudasift::gpu
