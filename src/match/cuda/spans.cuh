#pragma once

// How a search deals out its products and takes them: |q - t|^2 = |q|^2 + (|t|^2 - 2 q.t), on the
// integer tensor cores. No distance leaves the registers.

#include <algorithm>

#include "match/cuda/packed.cuh"

namespace cudasift::match {

inline constexpr int kWarpGroups = 8;
inline constexpr int kSearchThreads = kTileRows / (kWarpGroups * kGroupRows) * kWarpSize;
inline constexpr int kSearchBlocksPerSm = 3;

/// A key packs two things into an int, so that one integer minimum finds both distance and bucket.
/// Its high bits are |t|^2 - 2 q.t, which lies within +-2^23. Its low bits are the run's place in
/// its span.
inline constexpr int kMaxSpanRuns = 1 << kRunBits;
/// A shorter span would cost more to merge than to search.
inline constexpr int kMinSpanRuns = 2;

/// A lane's eight words of one group.
struct TrainFragment {
  uint4 halves[2];
};

/// A lane's eight words of each of two groups, which alternate word by word.
struct QueryFragment {
  uint4 quarters[4];
};

template <int N>
__device__ void load_fragment(const PackedSet& set, int index, int lane, uint4 (&fragment)[N]) {
  const uint4* first = set.pieces + index * N * kWarpSize + lane;
  for (int i = 0; i < N; ++i) fragment[i] = __ldg(first + i * kWarpSize);
}

/// Adds a quarter of the dot products of two groups of queries with one of train rows. For each
/// query group, a lane gets those of row `lane / 4` with train rows `2 * (lane % 4)` and the next.
__device__ inline void multiply_add(uint4 queries, uint2 trains, int2 (&dots)[2]) {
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

/// The product alone may wrap; the key does not.
__device__ inline int make_key(int norm_and_place, int dot) {
  return static_cast<int>(norm_and_place - 2U * kMaxSpanRuns * dot);
}

/// One warp compares its queries with the runs of train rows from `begin` to `end`. The warps of a
/// block walk the same runs, so L1 does the work of shared memory, with no barrier. After each run,
/// `take(run, keys)` gets the nearest of this lane's bucket, for each of its queries.
template <class Take>
__device__ void search_span(const QueryFragment* queries, const PackedSet& trains, int begin,
                            int end, int lane, Take take) {
  const int2* norm_pairs = reinterpret_cast<const int2*>(trains.norms) + lane % kQuad;
  TrainFragment next;
  load_fragment(trains, begin * kRunGroups, lane, next.halves);
  int2 next_norms = __ldg(norm_pairs + begin * kRunGroups * kQuad);
  for (int run = begin; run < end; ++run) {
    int nearest[kWarpGroups];
#pragma unroll
    for (int group = 0; group < kRunGroups; ++group) {
      const TrainFragment current = next;
      const int2 bases{next_norms.x * kMaxSpanRuns + (run - begin),
                       next_norms.y * kMaxSpanRuns + (run - begin)};
      const int ahead = group + 1 < kRunGroups ? run * kRunGroups + group + 1
                                               : min(run + 1, end - 1) * kRunGroups;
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
          const int key = min(make_key(bases.x, dots[i].x), make_key(bases.y, dots[i].y));
          nearest[q + i] = group == 0 ? key : min(nearest[q + i], key);
        }
      }
    }
    take(run, nearest);
  }
}

/// The longest span, in runs, that deals the work to the pair's blocks in whole rounds.
__device__ inline int span_length(int tiles, int runs) {
  const int fewest_items = tiles * ceil_div(runs, kMaxSpanRuns);
  const int spans = round_up<int>(fewest_items, gridDim.x) / tiles;
  return max(ceil_div(runs, spans), kMinSpanRuns);
}

/// An item is a tile of queries against a span of train rows; a pair's blocks take items in turn.
/// The spans are sized from the counts, so that 500 x 100,000 fills the card as 100,000 x 500 does.
/// Each warp keeps 64 of the tile's queries in registers, and calls `work(queries, first_group,
/// begin, end)` with the span's runs.
template <class Work>
__device__ void for_each_item(const Scratch& scratch, int lane, Work work) {
  const int query_count = *scratch.queries.count;
  const int tiles = ceil_div(query_count, kTileRows);
  const int runs = ceil_div(*scratch.trains.count, kRunRows);
  if (tiles == 0 || runs == 0) return;
  const int span = span_length(tiles, runs);

  for (int item = blockIdx.x; item / tiles * span < runs; item += gridDim.x) {
    const int first_group =
        item % tiles * (kTileRows / kGroupRows) + threadIdx.x / kWarpSize * kWarpGroups;
    if (first_group * kGroupRows >= query_count) continue;
    QueryFragment queries[kWarpGroups / 2];
#pragma unroll
    for (int i = 0; i < kWarpGroups / 2; ++i) {
      load_fragment(scratch.queries, first_group / 2 + i, lane, queries[i].quarters);
    }
    const int begin = item / tiles * span;
    work(queries, first_group, begin, min(begin + span, runs));
  }
}

/// A lone pair has the card to itself, in one wave of `blocks`. Many pairs differ in their counts,
/// so they get several waves, which the card evens out; and a block for each tile, so that those at
/// work at one time share few pairs' rows in L2.
inline gpu::LaunchShape search_shape(const Load& load, int blocks) {
  constexpr int kPairsAWave = 16;
  constexpr int kMostWaves = 8;
  const int pairs = load.pairs.size;
  const int waves = std::min(ceil_div(pairs, kPairsAWave), kMostWaves);
  const int tiles = std::min(ceil_div(load.query_capacity(), kTileRows), blocks);
  return {dim3(std::max({waves * blocks / pairs, tiles, 1}), pairs), kSearchThreads};
}

}  // namespace cudasift::match
