// The matcher's further steps for sets with twins: see twins.hpp.

#include "match/cuda/spans.cuh"

namespace cudasift::match {
namespace {

// One thread a query, after the plain search. It leaves kNoRivalYet where only a twin has failed
// it.
__global__ void __launch_bounds__(kSelectRows)
    excuse_twins(Load load, Scratch first, Filter filter) {
  const Scratch scratch = first[blockIdx.y];
  const int query = blockIdx.x * kSelectRows + threadIdx.x;
  if (query >= *scratch.queries.count) return;
  Nearest& result = load[blockIdx.y].nearest[query];
  const Nearest nearest = open_buckets(scratch, query, result);
  result =
      filter.is_distinctive(nearest) ? nearest : without_twin(nearest, PositionsIn{scratch.trains});
}

// The whole warp opens one bucket for one query, with a quad for each row.
__device__ bool holds_rival(const Scratch& scratch, const Filter& filter, int query, Rank nearest,
                            int first_row, int lane) {
  const int row = first_row + lane / kQuad;
  const int place = train_place(row);
  unsigned dot = 0;
  for (int piece = lane % kQuad; piece < kRowPieces; piece += kQuad) {
    const auto word = [&](int index) { return *query_word(scratch.queries, query, piece, index); };
    dot = add_products({word(0), word(1), word(2), word(3)},
                       __ldg(train_piece(scratch.trains, place, piece)), dot);
  }
  for (int step = 1; step < kQuad; step *= 2) dot += __shfl_xor_sync(kWholeWarp, dot, step);
  const int norm = __ldg(scratch.trains.norms + place);
  const Position* positions = scratch.trains.positions;
  const Rank rank = make_rank(scratch.queries.norms[query] + norm - 2 * dot, row);
  return __any_sync(kWholeWarp, norm != kPaddingNorm && !filter.is_distinctive({nearest, rank}) &&
                                    !are_twins(positions[row], positions[row_of(nearest)]));
}

// Takes all products again, as spans.cuh deals them. Few buckets are near enough to hold a rival,
// and only those are opened.
__global__ void __launch_bounds__(kSearchThreads, kSearchBlocksPerSm)
    search_rivals(Scratch first, Nearest* results, int capacity, Filter filter) {
  const Scratch scratch = first[blockIdx.y];
  Nearest* nearest = results + static_cast<std::size_t>(blockIdx.y) * capacity;
  const int lane = threadIdx.x % kWarpSize;

  for_each_item(
      scratch, lane, [&](const QueryFragment* queries, int first_group, int begin, int end) {
        int limits[kWarpGroups];
        unsigned undecided = 0;
#pragma unroll
        for (int q = 0; q < kWarpGroups; ++q) {
          const int query = (first_group + q) * kGroupRows + lane / kQuad;
          limits[q] = 0;
          // Another block may decide it at any time, which can only save work here.
          if (query >= *scratch.queries.count || nearest[query].second != kNoRivalYet) continue;
          limits[q] =
              rival_reach(nearest[query].first, filter.ratio) - scratch.queries.norms[query];
          undecided |= 1U << q;
        }
        if (!__any_sync(kWholeWarp, undecided != 0)) return;

        search_span(queries, scratch.trains, begin, end, lane, [&](int run, const int* buckets) {
          unsigned near = 0;
#pragma unroll
          for (int q = 0; q < kWarpGroups; ++q) near |= (buckets[q] >> kRunBits <= limits[q]) << q;
          while (const unsigned lanes = __ballot_sync(kWholeWarp, (near & undecided) != 0)) {
            const int asker = __ffs(lanes) - 1;
            const int q = __ffs(__shfl_sync(kWholeWarp, near & undecided, asker)) - 1;
            const int query = (first_group + q) * kGroupRows + asker / kQuad;
            const Rank own = nearest[query].first;
            if (holds_rival(scratch, filter, query, own,
                            run * kRunRows + asker % kQuad * kBucketRows, lane)) {
              if (lane == asker) atomicMin(&nearest[query].second, own);
              if (lane / kQuad == asker / kQuad) undecided &= ~(1U << q);
            }
            if (lane == asker) near &= ~(1U << q);
          }
        });
      });
}

// One thread a candidate, after a search back.
__global__ void __launch_bounds__(kSelectRows) accept_twins(Load load, Scratch first) {
  const Scratch scratch = first[blockIdx.y];
  const Search search = load[blockIdx.y];
  const int query = blockIdx.x * kSelectRows + threadIdx.x;
  if (query >= *scratch.queries.count) return;
  Rank& nearest = search.nearest[query].first;
  nearest = counting_twin_as(search.queries.pick(query), nearest, PositionsIn{scratch.trains});
}

// One warp a candidate at a time. Its lanes take the other candidates in turn.
__global__ void __launch_bounds__(kSelectRows) drop_repeats(Load load, Scratch first) {
  constexpr int kWarps = kSelectRows / kWarpSize;
  const Scratch scratch = first[blockIdx.y];
  const Search search = load[blockIdx.y];
  const Match* matches = search.queries.picks;
  const Position* in_b = scratch.queries.positions;
  const Position* in_a = scratch.trains.positions;
  const int count = *scratch.queries.count;
  for (int own = blockIdx.x * kWarps + threadIdx.x / kWarpSize; own < count;
       own += gridDim.x * kWarps) {
    const Match match = matches[own];
    const Position end = in_b[own];
    bool is_repeat = false;
#pragma unroll 4
    for (int other = threadIdx.x % kWarpSize; other < count; other += kWarpSize) {
      if (!are_one_end(end, in_b[other])) continue;
      is_repeat |= is_better(matches[other], match) &&
                   are_one_end(in_a[match.query], in_a[matches[other].query]);
    }
    if (!__any_sync(kWholeWarp, is_repeat) && threadIdx.x % kWarpSize == 0)
      search.nearest[own].first = make_rank(0, match.query);
  }
}

}  // namespace

void load_twin_kernels() {
  gpu::load_kernel(excuse_twins);
  gpu::load_kernel(search_rivals);
  gpu::load_kernel(accept_twins);
  gpu::load_kernel(drop_repeats);
}

void launch_rival_search(const Load& load, const Scratch& scratch, const Filter& filter, int blocks,
                         cudaStream_t stream) {
  gpu::launch("excuse_twins", excuse_twins, one_thread_a_query(load), stream, load, scratch,
              filter);
  if (filter.ratio < 1) {
    gpu::launch("search_rivals", search_rivals, search_shape(load, blocks), stream, scratch,
                load.nearest, load.query_capacity(), filter);
  }
  if (load.runs_back())
    gpu::launch("accept_twins", accept_twins, one_thread_a_query(load), stream, load, scratch);
}

void launch_drop_repeats(const Load& load, const Scratch& scratch, int blocks,
                         cudaStream_t stream) {
  const dim3 grid(ceil_div(2 * blocks, load.pairs.size), load.pairs.size);
  gpu::launch("drop_repeats", drop_repeats, {grid, kSelectRows}, stream, load, scratch);
}

}  // namespace cudasift::match
