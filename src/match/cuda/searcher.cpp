#include "match/searcher.hpp"
#include "base/arena.hpp"
#include "match/cuda/kernels.hpp"
#include "runtime/cuda/checks.hpp"

namespace cudasift::match {
namespace {

PackedSet take_set(Arena& arena, int rows) {
  const std::size_t padded = round_up(rows, kTileRows);
  return {arena.take<uint4>(padded * kDescriptorBytes / sizeof(uint4)), arena.take<int>(padded),
          arena.take<int>(1)};
}

Scratch take_scratch(Arena& arena, int queries, int trains) {
  return {take_set(arena, queries), take_set(arena, trains),
          arena.take<int>(ceil_div(queries, kSelectRows)), arena.take<int>(1)};
}

Scratch scratch_of(const Search& search) {
  Arena arena(search.scratch);
  return take_scratch(arena, search.queries.rows.capacity, search.trains.rows.capacity);
}

class CudaSearcher final : public Searcher {
 public:
  explicit CudaSearcher(int device) {
    const gpu::DeviceScope scope(device);
    blocks_ = load_search_kernels() * gpu::device_attribute(cudaDevAttrMultiProcessorCount, device);
    load_select_kernels();
  }

  std::size_t scratch_bytes(int queries, int trains) const override {
    Arena arena;
    take_scratch(arena, queries, trains);
    return arena.used();
  }

  void find_nearest(const Search& search, Stream stream) override {
    launch_search(search, scratch_of(search), blocks_, stream);
  }

  void select(const Search& search, const Filter& filter, const MatchesView& output,
              Stream stream) override {
    launch_select(search, scratch_of(search), filter, output, stream);
  }

  void report(const Search& search, const NeighboursView& output, std::int32_t* count,
              Stream stream) override {
    launch_report(search, scratch_of(search), output, count, stream);
  }

 private:
  int blocks_;
};

}  // namespace

std::unique_ptr<Searcher> make_cuda_searcher(int device) {
  return std::make_unique<CudaSearcher>(device);
}

}  // namespace cudasift::match
