// Turns the nearest rows of each query into the caller's output.

#include "match/cuda/packed.cuh"
#include "runtime/cuda/block_scan.cuh"

namespace cudasift::match {
namespace {

// Opening a bucket can only bring the second neighbour nearer, so most queries fail without it.
__device__ bool find_match(const Load& load, const Search& search, const Scratch& scratch,
                           const Filter& filter, int query, Match& match) {
  Nearest nearest = search.nearest[query];
  if (!load.needs_positions()) {  // The other searches leave rows, not buckets.
    if (nearest.second != kNoRank && !filter.is_distinctive(nearest)) return false;
    nearest = open_bucket(scratch, query, nearest);
  }
  return filter.accepts(search.queries.picks, query, nearest, match);
}

// One thread a query. A block publishes how many matches it has, and writes them after those of the
// blocks before it. It takes its number as a ticket, so the ones that it waits for have started.
// cub::DeviceSelect would need the number of queries on the host.
__global__ void __launch_bounds__(kSelectRows)
    select_matches(Load load, Scratch first, Filter filter, MatchesView lists) {
  const Search search = load[blockIdx.y];
  const Scratch scratch = first[blockIdx.y];
  const MatchesView output = nth_list(lists, blockIdx.y);
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicAdd(scratch.tickets, 1);
  if (threadIdx.x == kSelectRows - 1 && blockIdx.x == 0) search.pass_on(output.status);
  const int queries = *scratch.queries.count;
  __syncthreads();
  const int block = ticket;
  const int blocks = ceil_div(queries, kSelectRows);
  if (blocks == 0 && block == 0 && threadIdx.x == 0) *output.count = 0;
  if (block >= blocks) return;

  const int query = block * kSelectRows + threadIdx.x;
  Match match;
  const int accepted = query < queries && find_match(load, search, scratch, filter, query, match);
  const auto [place, block_total] = gpu::block_scan<kSelectRows>(accepted);

  volatile int* totals = scratch.accepted;
  if (threadIdx.x == 0) totals[block] = block_total;
  int before = 0;
  for (int earlier = threadIdx.x; earlier < block; earlier += kSelectRows) {
    int total = totals[earlier];
    while (total < 0) total = totals[earlier];
    before += total;
  }
  const int block_start = gpu::block_scan<kSelectRows>(before).total;
  if (threadIdx.x == 0 && block == blocks - 1) *output.count = block_start + block_total;
  if (accepted) output.matches[block_start + place] = match;
}

// One thread a query.
__global__ void __launch_bounds__(kSelectRows)
    report_neighbours(Load load, Scratch scratch, NeighboursView output, std::int32_t* count) {
  const Search search = load[0];
  const int queries = *scratch.queries.count;
  const int query = blockIdx.x * kSelectRows + threadIdx.x;
  if (query < queries) {
    output.neighbours[query] = to_neighbours(open_buckets(scratch, query, search.nearest[query]));
  }
  if (query == 0 && count != nullptr) *count = queries;
  if (query == 0) search.pass_on(output.status);
}

}  // namespace

void load_select_kernels() {
  gpu::load_kernel(select_matches);
  gpu::load_kernel(report_neighbours);
}

void launch_select(const Load& load, const Scratch& scratch, const Filter& filter,
                   const MatchesView& output, cudaStream_t stream) {
  gpu::launch("select_matches", select_matches, one_thread_a_query(load), stream, load, scratch,
              filter, output);
}

void launch_report(const Load& load, const Scratch& scratch, const NeighboursView& output,
                   std::int32_t* count, cudaStream_t stream) {
  gpu::launch("report_neighbours", report_neighbours, one_thread_a_query(load), stream, load,
              scratch, output, count);
}

}  // namespace cudasift::match
