// The two nearest buckets of train rows for each query. spans.cuh has the thread mapping.
//
// Keeping the two nearest rows would take three integer minima for each distance, which is more
// time than its product takes. A bucket's nearest takes one. The nearest row is in the nearest
// bucket, and the second is there too or is the best of the next, so select.cu can finish the job.

#include "match/cuda/spans.cuh"

namespace cudasift::match {
namespace {

using Keys = SmallestTwo<int>;

// Every lane of a quad gets the two nearest of the buckets that the quad met, each by its first
// row.
__device__ Nearest merge_quad(const Keys& keys, int query_norm, int begin, int lane) {
  const auto to_rank = [&](int key) {
    const int row = (begin + (key & (kMaxSpanRuns - 1))) * kRunRows + lane % kQuad * kBucketRows;
    const int bracket = key >> kRunBits;
    return bracket == kPaddingNorm ? kNoRank : make_rank(query_norm + bracket, row);
  };
  return merge_lanes<kQuad>({to_rank(keys.first), to_rank(keys.second)});
}

// Whichever rank loses the first place tries for the second, so any order gives the same result.
__device__ void merge_atomically(Nearest& result, const Nearest& found) {
  const Rank loser = max(atomicMin(&result.first, found.first), found.first);
  atomicMin(&result.second, min(loser, found.second));
}

__global__ void __launch_bounds__(kSearchThreads, kSearchBlocksPerSm)
    search_tiles(Scratch first, Nearest* results, int capacity) {
  const Scratch scratch = first[blockIdx.y];
  Nearest* nearest = results + static_cast<std::size_t>(blockIdx.y) * capacity;
  const int query_count = *scratch.queries.count;
  const int lane = threadIdx.x % kWarpSize;

  for_each_item(scratch, lane,
                [&](const QueryFragment* queries, int first_group, int begin, int end) {
                  Keys keys[kWarpGroups];
                  for (Keys& key : keys) key = {INT_MAX, INT_MAX};
                  search_span(queries, scratch.trains, begin, end, lane,
                              [&](int /*run*/, const int* buckets) {
#pragma unroll
                                for (int q = 0; q < kWarpGroups; ++q) keys[q].add(buckets[q]);
                              });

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
                });
}

}  // namespace

int load_search_kernel() {
  gpu::load_kernel(search_tiles);
  int blocks = 0;
  CUDASIFT_CHECK(
      cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, search_tiles, kSearchThreads, 0));
  return blocks;
}

void launch_search(const Load& load, const Scratch& scratch, int blocks, cudaStream_t stream) {
  gpu::launch("search_tiles", search_tiles, search_shape(load, blocks), stream, scratch,
              load.nearest, load.query_capacity());
}

}  // namespace cudasift::match
