#pragma once

// A filter along one axis is a product with a banded matrix, which the tensor cores take in blocks
// of 16 outputs by 16 inputs. Such a block depends only on how far it lies from the diagonal, so
// every lane finds its share of any block in one short table.
//
// Tensor cores multiply halves. Weights and pixels are therefore split into a high and a low half,
// which together hold 22 bits, and the three products that matter are summed as floats.

#include <array>
#include <cstdint>
#include <vector>

#include "extract/sift/plan.hpp"

namespace cudasift::gpu {

inline constexpr int kBlock = 16;
inline constexpr int kBlocksPerTile = sift::kTileSide / kBlock;
/// Shared memory is read in matrices of this side, which must start on a multiple of it.
inline constexpr int kMatrixSide = 8;

/// The high halves of some weights, and their low halves.
using Halves = std::array<std::vector<std::uint16_t>, 2>;

Halves split(const float* weights, int taps);

/// The inputs that a block of outputs moves on by.
CUDASIFT_HD constexpr int block_step(bool doubling) { return doubling ? kBlock / 2 : kBlock; }

/// Four weights as halves: those that an even output and the next odd one give to two neighbouring
/// inputs. Entries are numbered by the distance d from the even output's first tap to those inputs.
/// Distances are even, so entry d has the high halves and entry d + 1 the low ones. A doubling
/// filter also has odd distances, whose entries follow as a second run.
struct alignas(8) TableEntry {
  std::uint16_t weights[2][2];
};

/// The blocks of input that some blocks of output need.
struct Band {
  std::int16_t first;  ///< Its first input, counted from the tile's first.
  std::int16_t blocks;
  std::int16_t entry;  ///< The table's entry for that input and the first output.
};

struct LevelBands {
  Band down;    ///< The input that one block of outputs needs, down the columns.
  Band across;  ///< The input that a tile's whole width needs, along the rows.
  /// The entries of the blocks that touch the band. All other blocks are zeros, and are skipped.
  std::int16_t least_entry;
  std::int16_t entry_count;
};

/// The table of one set of filters.
struct FilterTable {
  int first;    ///< Where its entries start among those of all tables.
  int size;     ///< How many entries it has; an even number.
  int odd_run;  ///< How far the entries for odd distances lie behind those for even ones.
  LevelBands levels[sift::kMaxLevels];
};

/// What the kernel takes by value.
struct TileFilters {
  int levels;             ///< How many levels they make.
  sift::FilterSets sets;  ///< With leads and trails that cover whole blocks.
  FilterTable tables[sift::kFilterKinds];
};

struct FilterTables {
  FilterTables(const Options& options, int levels);

  TileFilters filters{};
  std::vector<TableEntry> entries;
};

}  // namespace cudasift::gpu
