#pragma once

// The matcher's kernels and the scratch memory that they share.

#include <cuda_runtime_api.h>

#include "match/searcher.hpp"

namespace cudasift::match {

/// A block of the search holds this many queries.
inline constexpr int kTileRows = 256;
/// A block of the selection tests this many.
inline constexpr int kSelectRows = 512;

/// A set as the tensor cores read it, padded with zeros to a whole tile.
struct PackedSet {
  uint4* pieces;  ///< The bytes, in the order that search.cu gives.
  int* norms;     ///< Each row's squared length.
  int* count;
};

struct Scratch {
  PackedSet queries;
  PackedSet trains;
  /// For each block of the selection: -1 from the search, and then how many matches it has.
  int* accepted;
  int* tickets;  ///< 0 from the search. The blocks of the selection number themselves by it.
};

/// Loads the kernels on the current device, and returns the blocks of the search that fit on an SM.
int load_search_kernels();
void load_select_kernels();

/// `blocks` is how many the device runs at once.
void launch_search(const Search& search, const Scratch& scratch, int blocks, cudaStream_t stream);
void launch_select(const Search& search, const Scratch& scratch, const Filter& filter,
                   const MatchesView& output, cudaStream_t stream);
void launch_report(const Search& search, const Scratch& scratch, const NeighboursView& output,
                   std::int32_t* count, cudaStream_t stream);

}  // namespace cudasift::match
