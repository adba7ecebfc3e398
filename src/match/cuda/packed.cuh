#pragma once

// The order of a PackedSet. It is that of `mma`'s operand registers, so that a warp loads it with
// whole lines and never moves it.
//
// The tensor cores take rows in groups of 8, and give each row to a quad of lanes. Lane 4r + p
// holds pieces p and p + 4, of 16 bytes each, of a group's row r. Those are not the bytes that
// `mma` documents for it, but a dot product ignores an order that both sides share.

#include <algorithm>
#include <climits>

#include "match/cuda/kernels.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::match {

using gpu::kWarpSize;
using gpu::kWholeWarp;

inline constexpr int kGroupRows = 8;
inline constexpr int kQuad = kWarpSize / kGroupRows;

/// A lane gets the products of two train rows of each group. Those that it gets from a run of
/// groups are a bucket, and the train rows are dealt so that a bucket's are neighbours in the set.
inline constexpr int kRunGroups = 4;
inline constexpr int kBucketRows = 2 * kRunGroups;
inline constexpr int kRunRows = kRunGroups * kGroupRows;

/// The search keeps a distance and, in these low bits, a run's number within one int.
inline constexpr int kRunBits = 8;
inline constexpr int kPaddingNorm = INT_MAX >> kRunBits;

/// Where a train row stands in the packed order.
__device__ inline int train_place(int row) {
  const int bucket = row % kRunRows / kBucketRows;
  const int within = row % kBucketRows;
  return row - row % kRunRows + within / 2 * kGroupRows + 2 * bucket + within % 2;
}

/// A lane has two uint4 of each train group.
__device__ inline uint4* train_piece(const PackedSet& set, int place, int piece) {
  const int lane = place % kGroupRows * kQuad + piece % kQuad;
  return set.pieces + (2 * (place / kGroupRows) + piece / kQuad) * kWarpSize + lane;
}

/// A lane has four uint4 of each two query groups, which alternate word by word.
__device__ inline unsigned* query_word(const PackedSet& set, int row, int piece, int word) {
  const int group = row / kGroupRows;
  const int lane = row % kGroupRows * kQuad + piece % kQuad;
  uint4* quarter = set.pieces + (group / 2 * 4 + piece / kQuad * 2 + word / 2) * kWarpSize + lane;
  return reinterpret_cast<unsigned*>(quarter) + word % 2 * 2 + group % 2;
}

__device__ inline unsigned add_products(uint4 a, uint4 b, unsigned sum) {
  return __dp4a(a.x, b.x, __dp4a(a.y, b.y, __dp4a(a.z, b.z, __dp4a(a.w, b.w, sum))));
}

/// One query in one thread's registers, for the few distances that are taken one by one.
class HeldQuery {
 public:
  __device__ HeldQuery(const PackedSet& queries, int row) : norm_(queries.norms[row]) {
#pragma unroll
    for (int piece = 0; piece < kRowPieces; ++piece) {
      const auto word = [&](int index) { return *query_word(queries, row, piece, index); };
      pieces_[piece] = {word(0), word(1), word(2), word(3)};
    }
  }

  /// kNoRank for a row of the padding.
  __device__ Rank rank(const PackedSet& trains, int row) const {
    const int place = train_place(row);
    unsigned dot = 0;
#pragma unroll
    for (int piece = 0; piece < kRowPieces; ++piece) {
      dot = add_products(pieces_[piece], __ldg(train_piece(trains, place, piece)), dot);
    }
    const int norm = __ldg(trains.norms + place);
    return norm == kPaddingNorm ? kNoRank : make_rank(norm_ + norm - 2 * dot, row);
  }

 private:
  uint4 pieces_[kRowPieces];
  int norm_;
};

/// From the two nearest buckets of search.cu to the nearest row and the distance of the second.
__device__ inline Nearest open_bucket(const Scratch& scratch, int row, const Nearest& buckets) {
  if (buckets.first == kNoRank) return buckets;
  const HeldQuery query(scratch.queries, row);
  Nearest nearest{buckets.second, kNoRank};
#pragma unroll 4
  for (int i = 0; i < kBucketRows; ++i) {
    nearest.add(query.rank(scratch.trains, row_of(buckets.first) + i));
  }
  return nearest;
}

/// The same with the second's row too, which may be in the second bucket.
__device__ inline Nearest open_buckets(const Scratch& scratch, int row, const Nearest& buckets) {
  Nearest nearest = open_bucket(scratch, row, buckets);
  if (nearest.second == buckets.second)
    nearest.second = open_bucket(scratch, row, {buckets.second, kNoRank}).first;
  return nearest;
}

struct PositionsIn {
  const PackedSet& set;

  __device__ Position operator()(int row) const { return set.positions[row]; }
};

/// Gives each of `Lanes` neighbouring lanes the two nearest of the rows that they all met.
template <int Lanes>
__device__ Nearest merge_lanes(Nearest nearest) {
  for (int step = 1; step < Lanes; step *= 2) {
    const Nearest other{__shfl_xor_sync(kWholeWarp, nearest.first, step),
                        __shfl_xor_sync(kWholeWarp, nearest.second, step)};
    nearest.add(other.first);
    nearest.second = min(nearest.second, other.second);
  }
  return nearest;
}

inline gpu::LaunchShape one_thread_a_query(const Load& load) {
  const int blocks = std::max(ceil_div(load.query_capacity(), kSelectRows), 1);
  return {dim3(blocks, load.pairs.size), kSelectRows};
}

}  // namespace cudasift::match
