// Copies both sets of each pair into the order of packed.cuh. Every later read is thus aligned,
// within bounds and from device memory, wherever the caller's descriptors are.

#include <algorithm>

#include "match/cuda/packed.cuh"

namespace cudasift::match {
namespace {

constexpr int kPackThreads = 256;

__device__ uint4 load_piece(const std::uint8_t* bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes) % sizeof(uint4) == 0) {
    return *reinterpret_cast<const uint4*>(bytes);
  }
  uint4 piece;
  memcpy(&piece, bytes, sizeof piece);
  return piece;
}

// Grid row 0 packs the queries and clears their results; row 1 packs the train rows. Eight
// neighbouring threads take a descriptor, 16 bytes each.
__global__ void __launch_bounds__(kPackThreads) pack_sets(Load load, Scratch first) {
  const Search search = load[blockIdx.z];
  const Scratch scratch = first[blockIdx.z];
  const bool is_query = blockIdx.y == 0;
  const DescriptorSet set = is_query ? search.queries : search.trains;
  const PackedSet packed = is_query ? scratch.queries : scratch.trains;
  const int count = set.rows.size();
  const int thread = blockIdx.x * kPackThreads + threadIdx.x;
  if (thread == 0) *packed.count = count;
  if (thread == 0 && is_query) *scratch.tickets = 0;

  const int piece = thread % kRowPieces;
  const int stride = gridDim.x * kPackThreads / kRowPieces;
  for (int row = thread / kRowPieces; row < round_up(count, kTileRows); row += stride) {
    const uint4 bytes =
        row < count ? load_piece(set.descriptor(row) + piece * sizeof(uint4)) : uint4{};
    const int place = is_query ? row : train_place(row);
    if (is_query) {
      const unsigned words[] = {bytes.x, bytes.y, bytes.z, bytes.w};
      for (int word = 0; word < 4; ++word) *query_word(packed, row, piece, word) = words[word];
    } else {
      *train_piece(packed, place, piece) = bytes;
    }

    unsigned norm = add_products(bytes, bytes, 0);
    for (int step = 1; step < kRowPieces; step *= 2) {
      norm += __shfl_xor_sync(kWholeWarp, norm, step);
    }
    if (piece != 0) continue;
    packed.norms[place] = row < count ? norm : kPaddingNorm;
    if (row >= count) continue;
    if (load.needs_positions()) packed.positions[row] = set.position(row);
    if (is_query) search.nearest[row] = {kNoRank, kNoRank};
    if (is_query && row % kSelectRows == 0) scratch.accepted[row / kSelectRows] = -1;
  }
}

}  // namespace

void load_pack_kernel() { gpu::load_kernel(pack_sets); }

void launch_pack(const Load& load, const Scratch& scratch, int blocks, cudaStream_t stream) {
  constexpr int kWaves = 16;
  const int rows = std::max({load.query_capacity(), load.train_capacity(), 1});
  const int blocks_each = std::min({ceil_div(rows * kRowPieces, kPackThreads), 2 * blocks,
                                    ceil_div(kWaves * blocks, load.pairs.size)});
  gpu::launch("pack_sets", pack_sets, {dim3(blocks_each, 2, load.pairs.size), kPackThreads}, stream,
              load, scratch);
}

}  // namespace cudasift::match
