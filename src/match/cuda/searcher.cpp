#include "match/searcher.hpp"
#include "base/arena.hpp"
#include "match/cuda/kernels.hpp"
#include "runtime/cuda/checks.hpp"

namespace cudasift::match {
namespace {

PackedSet take_sets(Arena& arena, int rows, std::size_t pairs) {
  const int room = round_up(rows, kTileRows);
  return {arena.take<uint4>(pairs * room * kRowPieces), arena.take<int>(pairs * room),
          arena.take<Position>(pairs * room), arena.take<int>(pairs), room};
}

Scratch take_scratch(Arena& arena, int queries, int trains, std::size_t pairs) {
  return {take_sets(arena, queries, pairs), take_sets(arena, trains, pairs),
          arena.take<int>(pairs * ceil_div(round_up(queries, kTileRows), kSelectRows)),
          arena.take<int>(pairs)};
}

Scratch scratch_of(const Load& load) {
  Arena arena(load.scratch);
  return take_scratch(arena, load.query_capacity(), load.train_capacity(), load.pairs.size);
}

class CudaSearcher final : public Searcher {
 public:
  explicit CudaSearcher(int device) {
    const gpu::DeviceScope scope(device);
    blocks_ = load_search_kernel() * gpu::device_attribute(cudaDevAttrMultiProcessorCount, device);
    load_pack_kernel();
    load_guided_kernel();
    load_twin_kernels();
    load_select_kernels();
  }

  std::size_t scratch_bytes(int queries, int trains) const override {
    Arena arena;
    take_scratch(arena, queries, trains, 1);
    return arena.used();
  }

  void find_nearest(const Load& load, Stream stream) override {
    const Scratch scratch = scratch_of(load);
    launch_pack(load, scratch, blocks_, stream);
    if (load.guides != nullptr) return launch_guided_search(load, scratch, stream);
    launch_search(load, scratch, blocks_, stream);
  }

  void find_past_twins(const Load& load, const Filter& filter, Stream stream) override {
    find_nearest(load, stream);
    if (load.guides == nullptr)
      launch_rival_search(load, scratch_of(load), filter, blocks_, stream);
  }

  void find_unrepeated(const Load& load, Stream stream) override {
    const Scratch scratch = scratch_of(load);
    launch_pack(load, scratch, blocks_, stream);
    launch_drop_repeats(load, scratch, blocks_, stream);
  }

  void select(const Load& load, const Filter& filter, const MatchesView& output,
              Stream stream) override {
    launch_select(load, scratch_of(load), filter, output, stream);
  }

  void report(const Load& load, const NeighboursView& output, std::int32_t* count,
              Stream stream) override {
    launch_report(load, scratch_of(load), output, count, stream);
  }

 private:
  int blocks_;
};

}  // namespace

std::unique_ptr<Searcher> make_cuda_searcher(int device) {
  return std::make_unique<CudaSearcher>(device);
}

}  // namespace cudasift::match
