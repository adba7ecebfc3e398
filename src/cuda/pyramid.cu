// All octaves in one launch, a tile a block. A block waits only for those with lower numbers, and
// blocks start in order, as CUB's scan also relies on.

#include <algorithm>
#include <cstdlib>

#include "cuda/stages.hpp"
#include "cuda/tile.cuh"

namespace cudasift::gpu {
namespace {

// With any more, the registers would spill.
constexpr int kBlocksPerMultiprocessor = 3;

template <bool Sliced>
__global__ void __launch_bounds__(kTileThreads, Sliced ? 1 : kBlocksPerMultiprocessor)
    pyramid_kernel(const __grid_constant__ PyramidArguments arguments) {
  extern __shared__ Rims shared[];
  Tile<Sliced>(arguments, arguments.schedule[blockIdx.x], shared).build();
}

}  // namespace

void build_pyramid(const Call& call, const TileFilters& filters, const TableEntry* entries) {
  using sift::kDoubling, sift::kFirst, sift::kLater;
  std::size_t bytes =
      std::max({tile_bytes(filters, kFirst, kFirst), tile_bytes(filters, kLater, kLater),
                tile_bytes(filters, kFirst, kDoubling), tile_bytes(filters, kDoubling, kFirst)});
  const bool sliced = bytes > static_cast<std::size_t>(call.card.shared_bytes);
  if (sliced) {
    bytes =
        std::max(sliced_tile_bytes(filters.sets[kFirst]), sliced_tile_bytes(filters.sets[kLater]));
  }
  const TileSchedule schedule(call.plan, call.card.multiprocessors * kBlocksPerMultiprocessor);
  launch("pyramid", sliced ? pyramid_kernel<true> : pyramid_kernel<false>,
         {dim3(schedule.size()), kTileThreads, bytes, call.card.can_chain}, call.stream,
         PyramidArguments{call.plan, filters, entries, call.workspace, schedule});
}

Card load_pyramid(int device) {
  int shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  for (const auto kernel : {pyramid_kernel<true>, pyramid_kernel<false>}) {
    load_kernel(kernel);
    // Always the card's own limit, so that extractors with different options cannot disagree.
    CUDASIFT_CHECK(
        cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, shared_bytes));
  }
  // Lets a large card stand in for a small one in tests.
  if (const char* limit = std::getenv("CUDASIFT_MAX_SHARED_BYTES")) {
    constexpr int kLeastOfAnyCard = 64 << 10;
    shared_bytes = std::clamp(std::atoi(limit), kLeastOfAnyCard, shared_bytes);
  }
  cudaFuncAttributes code{};
  CUDASIFT_CHECK(cudaFuncGetAttributes(&code, pyramid_kernel<true>));
  return {device_attribute(cudaDevAttrMultiProcessorCount, device), shared_bytes,
          code.ptxVersion >= 90};
}

}  // namespace cudasift::gpu
