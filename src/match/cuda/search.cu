// The two nearest train rows of each query: |q - t|^2 = |q|^2 + (|t|^2 - 2 q.t), with the products
// on the integer tensor cores. No distance leaves the registers.

#include <algorithm>
#include <climits>

#include "match/cuda/kernels.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::match {
namespace {

using gpu::kWarpSize;
using gpu::kWholeWarp;

// The tensor cores take rows in groups of 8, and give each row to a quad of lanes.
constexpr int kGroupRows = 8;
constexpr int kQuad = kWarpSize / kGroupRows;
constexpr int kRowPieces = kDescriptorBytes / sizeof(uint4);

constexpr int kWarpGroups = 8;
constexpr int kSearchThreads = kTileRows / (kWarpGroups * kGroupRows) * kWarpSize;
constexpr int kPackThreads = 256;
constexpr int kSearchBlocksPerSm = 3;

// A key packs two things into an int, so that one integer minimum finds both distance and row. Its
// high bits are |t|^2 - 2 q.t, which lies within +-2^23. Its low bits are the row's place among
// those that the lane meets in a span, which are two of each group.
constexpr int kPlaceBits = 8;
constexpr int kPlaces = 1 << kPlaceBits;
constexpr int kMaxSpanGroups = kPlaces / 2;
constexpr int kPaddingNorm = INT_MAX >> kPlaceBits;
// A shorter span would cost more to merge than to search.
constexpr int kMinSpanGroups = 8;

using Keys = SmallestTwo<int>;

__device__ uint4 load_piece(const std::uint8_t* bytes) {
  if (reinterpret_cast<std::uintptr_t>(bytes) % sizeof(uint4) == 0) {
    return *reinterpret_cast<const uint4*>(bytes);
  }
  uint4 piece;
  memcpy(&piece, bytes, sizeof piece);
  return piece;
}

// The packed sets are in the order of `mma`'s operand registers, so that a warp loads them with
// whole lines and never moves them. Lane 4r + p holds pieces p and p + 4 of a group's row r. Those
// are not the bytes that `mma` documents for it, but a dot product ignores an order that both sides
// share.

// A lane's eight words of one group.
struct TrainFragment {
  uint4 halves[2];
};

// A lane's eight words of each of two groups, which alternate word by word.
struct QueryFragment {
  uint4 quarters[4];
};

__device__ void store_train_piece(uint4* set, int group, int half, int lane, uint4 piece) {
  set[(2 * group + half) * kWarpSize + lane] = piece;
}

__device__ void store_query_piece(uint4* set, int group, int half, int lane, uint4 piece) {
  uint4* quarter = set + (group / 2 * 4 + 2 * half) * kWarpSize + lane;
  unsigned* low = reinterpret_cast<unsigned*>(quarter) + group % 2;
  unsigned* high = reinterpret_cast<unsigned*>(quarter + kWarpSize) + group % 2;
  low[0] = piece.x;
  low[2] = piece.y;
  high[0] = piece.z;
  high[2] = piece.w;
}

template <int N>
__device__ void load_fragment(const PackedSet& set, int index, int lane, uint4 (&fragment)[N]) {
  const uint4* first = set.pieces + index * N * kWarpSize + lane;
  for (int i = 0; i < N; ++i) fragment[i] = __ldg(first + i * kWarpSize);
}

// Grid row 0 packs the queries and clears their results; row 1 packs the train rows. Eight
// neighbouring threads take a descriptor, 16 bytes each. Every later read is thus aligned, within
// bounds and from device memory, wherever the caller's descriptors are.
__global__ void __launch_bounds__(kPackThreads) pack_sets(Search search, Scratch scratch) {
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
    const int lane = row % kGroupRows * kQuad + piece % kQuad;
    if (is_query) {
      store_query_piece(packed.pieces, row / kGroupRows, piece / kQuad, lane, bytes);
    } else {
      store_train_piece(packed.pieces, row / kGroupRows, piece / kQuad, lane, bytes);
    }

    unsigned norm = 0;
    for (const unsigned word : {bytes.x, bytes.y, bytes.z, bytes.w})
      norm = __dp4a(word, word, norm);
    for (int step = 1; step < kRowPieces; step *= 2)
      norm += __shfl_xor_sync(kWholeWarp, norm, step);
    if (piece != 0) continue;
    packed.norms[row] = row < count ? norm : kPaddingNorm;
    if (is_query && row < count) {
      search.nearest[row] = {kNoRank, kNoRank};
      if (row % kSelectRows == 0) scratch.accepted[row / kSelectRows] = -1;
    }
  }
}

// Adds a quarter of the dot products of two groups of queries with one of train rows. For each
// query group, a lane gets those of row `lane / 4` with train rows `2 * (lane % 4)` and the next.
__device__ void multiply_add(uint4 queries, uint2 trains, int2 (&dots)[2]) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k32.row.col.s32.u8.u8.s32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+r"(dots[0].x), "+r"(dots[0].y), "+r"(dots[1].x), "+r"(dots[1].y)
      : "r"(queries.x), "r"(queries.y), "r"(queries.z), "r"(queries.w), "r"(trains.x),
        "r"(trains.y));
#else
  const auto mma = [](unsigned query, unsigned train, int2& dot) {
    asm("mma.sync.aligned.m8n8k16.row.col.s32.u8.u8.s32 {%0, %1}, {%2}, {%3}, {%0, %1};"
        : "+r"(dot.x), "+r"(dot.y)
        : "r"(query), "r"(train));
  };
  mma(queries.x, trains.x, dots[0]);
  mma(queries.y, trains.x, dots[1]);
  mma(queries.z, trains.y, dots[0]);
  mma(queries.w, trains.y, dots[1]);
#endif
}

// The product alone may wrap; the key does not.
__device__ int make_key(int norm_and_place, int dot) {
  return static_cast<int>(norm_and_place - 2U * kPlaces * dot);
}

// One warp compares its queries with the train groups from `begin` to `end`. The warps of a block
// walk the same groups, so L1 does the work of shared memory, with no barrier.
__device__ void search_span(const QueryFragment* queries, const PackedSet& trains, int begin,
                            int end, int lane, Keys (&keys)[kWarpGroups]) {
  const int2* norm_pairs = reinterpret_cast<const int2*>(trains.norms) + lane % kQuad;
  TrainFragment next;
  load_fragment(trains, begin, lane, next.halves);
  int2 next_norms = __ldg(norm_pairs + begin * kQuad);
#pragma unroll 2
  for (int group = begin; group < end; ++group) {
    const TrainFragment current = next;
    const int place = 2 * (group - begin);
    const int2 bases{next_norms.x * kPlaces + place, next_norms.y * kPlaces + place + 1};
    const int ahead = min(group + 1, end - 1);
    load_fragment(trains, ahead, lane, next.halves);
    next_norms = __ldg(norm_pairs + ahead * kQuad);
#pragma unroll
    for (int q = 0; q < kWarpGroups; q += 2) {
      int2 dots[2] = {};
      for (int half = 0; half < 2; ++half) {
        const uint4 words = current.halves[half];
        multiply_add(queries[q / 2].quarters[2 * half], {words.x, words.y}, dots);
        multiply_add(queries[q / 2].quarters[2 * half + 1], {words.z, words.w}, dots);
      }
      for (int i = 0; i < 2; ++i) {
        keys[q + i].add(make_key(bases.x, dots[i].x));
        keys[q + i].add(make_key(bases.y, dots[i].y));
      }
    }
  }
}

// Every lane of a quad gets the two nearest of the rows that the quad met.
__device__ Nearest merge_quad(const Keys& keys, int query_norm, int begin, int lane) {
  const auto to_rank = [&](int key) {
    const int place = key & (kPlaces - 1);
    const int row = (begin + place / 2) * kGroupRows + lane % kQuad * 2 + place % 2;
    const int bracket = key >> kPlaceBits;
    return bracket == kPaddingNorm ? kNoRank : make_rank(query_norm + bracket, row);
  };
  Nearest nearest{to_rank(keys.first), to_rank(keys.second)};
  for (int step = 1; step < kQuad; step *= 2) {
    const Nearest other{__shfl_xor_sync(kWholeWarp, nearest.first, step),
                        __shfl_xor_sync(kWholeWarp, nearest.second, step)};
    nearest.add(other.first);
    nearest.second = min(nearest.second, other.second);
  }
  return nearest;
}

// Whichever rank loses the first place tries for the second, so any order gives the same result.
__device__ void merge_atomically(Nearest& result, const Nearest& found) {
  const Rank loser = max(atomicMin(&result.first, found.first), found.first);
  atomicMin(&result.second, min(loser, found.second));
}

// The longest span, in groups, that deals the work to the blocks in whole rounds.
__device__ int span_length(int tiles, int groups) {
  const int fewest_items = tiles * ceil_div(groups, kMaxSpanGroups);
  const int spans = round_up<int>(fewest_items, gridDim.x) / tiles;
  return max(ceil_div(groups, spans), kMinSpanGroups);
}

// An item is a tile of queries against a span of train rows; the blocks take items in turn. The
// spans are sized from the counts, so that 500 x 100,000 fills the card as 100,000 x 500 does.
// Each warp keeps 64 of the tile's queries in registers.
__global__ void __launch_bounds__(kSearchThreads, kSearchBlocksPerSm)
    search_tiles(Scratch scratch, Nearest* nearest) {
  const int query_count = *scratch.queries.count;
  const int tiles = ceil_div(query_count, kTileRows);
  const int groups = ceil_div(*scratch.trains.count, kGroupRows);
  if (tiles == 0 || groups == 0) return;
  const int span = span_length(tiles, groups);
  const int lane = threadIdx.x % kWarpSize;

  for (int item = blockIdx.x; item / tiles * span < groups; item += gridDim.x) {
    const int first_group =
        item % tiles * (kTileRows / kGroupRows) + threadIdx.x / kWarpSize * kWarpGroups;
    if (first_group * kGroupRows >= query_count) continue;
    QueryFragment queries[kWarpGroups / 2];
#pragma unroll
    for (int i = 0; i < kWarpGroups / 2; ++i) {
      load_fragment(scratch.queries, first_group / 2 + i, lane, queries[i].quarters);
    }
    Keys keys[kWarpGroups];
    for (Keys& key : keys) key = {INT_MAX, INT_MAX};

    const int begin = item / tiles * span;
    search_span(queries, scratch.trains, begin, min(begin + span, groups), lane, keys);

    // The lanes of a quad keep one query group each, so that a whole warp's atomics go together.
#pragma unroll
    for (int q = 0; q < kWarpGroups; q += kQuad) {
      const int row = (first_group + q + lane % kQuad) * kGroupRows + lane / kQuad;
      const int norm = __ldg(scratch.queries.norms + row);
      Nearest kept;
#pragma unroll
      for (int i = 0; i < kQuad; ++i) {
        const int query_norm = __shfl_sync(kWholeWarp, norm, i, kQuad);
        const Nearest found = merge_quad(keys[q + i], query_norm, begin, lane);
        if (i == 0 || lane % kQuad == i) kept = found;
      }
      if (row < query_count) merge_atomically(nearest[row], kept);
    }
  }
}

}  // namespace

int load_search_kernels() {
  gpu::load_kernel(pack_sets);
  gpu::load_kernel(search_tiles);
  int blocks = 0;
  CUDASIFT_CHECK(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, search_tiles, kSearchThreads, 0));
  return blocks;
}

void launch_search(const Search& search, const Scratch& scratch, int blocks, cudaStream_t stream) {
  const int rows = std::max({search.queries.rows.capacity, search.trains.rows.capacity, 1});
  const int pack_blocks = std::min(ceil_div(rows * kRowPieces, kPackThreads), 2 * blocks);
  gpu::launch("pack_sets", pack_sets, {dim3(pack_blocks, 2), kPackThreads}, stream, search,
              scratch);
  gpu::launch("search_tiles", search_tiles, {dim3(blocks), kSearchThreads}, stream, scratch,
              search.nearest);
}

}  // namespace cudasift::match
