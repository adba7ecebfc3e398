#pragma once

// The matcher's kernels and the scratch memory that they share. The last axis of each grid is the
// pair.

#include <cuda_runtime_api.h>

#include "match/searcher.hpp"

namespace cudasift::match {

/// A block of the search holds this many queries.
inline constexpr int kTileRows = 256;
/// A block of the selection tests this many.
inline constexpr int kSelectRows = 256;

inline constexpr int kRowPieces = kDescriptorBytes / sizeof(uint4);

/// A set as the tensor cores read it, padded with zeros to a whole tile.
struct PackedSet {
  uint4* pieces;        ///< The bytes, in the order that packed.cuh gives.
  int* norms;           ///< Each row's squared length.
  Position* positions;  ///< By row, where the load needs them.
  int* count;
  int room;  ///< The rows that each array has for one pair.

  CUDASIFT_HD PackedSet operator[](int pair) const {
    const std::size_t first = static_cast<std::size_t>(pair) * room;
    return {pieces + first * kRowPieces, norms + first, positions + first, count + pair, room};
  }
};

/// That of the first pair of a load, from which the others' follow.
struct Scratch {
  PackedSet queries;
  PackedSet trains;
  /// For each block of the selection: -1 from the packing, and then how many matches it has.
  int* accepted;
  int* tickets;  ///< 0 from the packing. The blocks of the selection number themselves by it.

  CUDASIFT_HD Scratch operator[](int pair) const {
    return {queries[pair], trains[pair], accepted + pair * ceil_div(queries.room, kSelectRows),
            tickets + pair};
  }
};

// These load the kernels on the current device. `blocks` is how many of the search's it runs at
// once.

void load_pack_kernel();
/// Returns the blocks that fit on one SM.
int load_search_kernel();
void load_guided_kernel();
void load_twin_kernels();
void load_select_kernels();

void launch_pack(const Load& load, const Scratch& scratch, int blocks, cudaStream_t stream);
void launch_search(const Load& load, const Scratch& scratch, int blocks, cudaStream_t stream);
void launch_guided_search(const Load& load, const Scratch& scratch, cudaStream_t stream);
/// Follows `launch_search`.
void launch_rival_search(const Load& load, const Scratch& scratch, const Filter& filter, int blocks,
                         cudaStream_t stream);
void launch_drop_repeats(const Load& load, const Scratch& scratch, int blocks, cudaStream_t stream);
void launch_select(const Load& load, const Scratch& scratch, const Filter& filter,
                   const MatchesView& output, cudaStream_t stream);
void launch_report(const Load& load, const Scratch& scratch, const NeighboursView& output,
                   std::int32_t* count, cudaStream_t stream);

}  // namespace cudasift::match
