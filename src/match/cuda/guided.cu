// The two nearest of the train rows that a guide allows. Those are about one in a hundred, so
// testing every position and then taking their distances one by one beats the tensor cores.

#include <algorithm>

#include "match/cuda/packed.cuh"

namespace cudasift::match {
namespace {

constexpr int kWarps = 4;

// One warp a query. Its lanes take the train rows in turn.
__global__ void __launch_bounds__(kWarps* kWarpSize) search_guided(Load load, Scratch first) {
  const Scratch scratch = first[blockIdx.y];
  const int row = blockIdx.x * kWarps + threadIdx.y;
  if (row >= *scratch.queries.count) return;
  const int trains = *scratch.trains.count;
  const HeldQuery query(scratch.queries, row);
  const Position position = scratch.queries.positions[row];

  const auto sweep = [&](auto allows) {
    Nearest nearest{kNoRank, kNoRank};
    // A lane tests 64 rows before it takes any distance, so that many lanes have one to take.
    constexpr int kTests = 64;
    for (int start = threadIdx.x; start < trains; start += kTests * kWarpSize) {
      std::uint64_t allowed = 0;
#pragma unroll 8
      for (int test = 0; test < kTests; ++test) {
        const int train = start + test * kWarpSize;
        const bool passes = allows(position, scratch.trains.positions[min(train, trains - 1)]);
        allowed |= static_cast<std::uint64_t>(passes && train < trains) << test;
      }
      for (; allowed != 0; allowed &= allowed - 1) {
        nearest.add(query.rank(scratch.trains, start + lowest_bit(allowed) * kWarpSize));
      }
    }
    return merge_lanes<kWarpSize>(nearest);
  };
  const Search search = load[blockIdx.y];
  const Gate gate(load.guides[blockIdx.y], load.threshold);
  gate.search_with(load.runs_back(), [&](auto allows) {
    const Nearest nearest = sweep_past_twins(load.has_twins, search.queries.pick(row), allows,
                                             sweep, PositionsIn{scratch.trains});
    if (threadIdx.x == 0) search.nearest[row] = load.conclude(gate, search, row, nearest);
  });
}

}  // namespace

void load_guided_kernel() { gpu::load_kernel(search_guided); }

void launch_guided_search(const Load& load, const Scratch& scratch, cudaStream_t stream) {
  const dim3 blocks(std::max(ceil_div(load.query_capacity(), kWarps), 1), load.pairs.size);
  gpu::launch("search_guided", search_guided, {blocks, {kWarpSize, kWarps}}, stream, load, scratch);
}

}  // namespace cudasift::match
