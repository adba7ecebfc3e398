// All octaves in one launch, a tile a block. CUDA may start blocks in any order, so each takes the
// next task by a ticket. It then waits only for earlier tasks, whose blocks are already running.

#include <algorithm>
#include <cstdlib>

#include "extract/cuda/kernels.hpp"
#include "extract/cuda/tile.cuh"

namespace cudasift::gpu {
namespace {

// With any more, the registers would spill.
constexpr int kBlocksPerMultiprocessor = 3;

template <bool Sliced>
__global__ void __launch_bounds__(kTileThreads, Sliced ? 1 : kBlocksPerMultiprocessor)
    pyramid_kernel(const __grid_constant__ PyramidArguments arguments) {
  extern __shared__ Rims shared[];
  follow_previous_kernel();
  int& ticket = *reinterpret_cast<int*>(shared);
  if (threadIdx.x == 0) ticket = atomicAdd(arguments.next_task, 1);
  __syncthreads();
  const TileTask task = arguments.schedule[uniform(ticket)];
  __syncthreads();  // The tile takes over the ticket's memory.
  Tile<Sliced>(arguments, task, shared).build();
}

}  // namespace

void build_pyramid(const ImageWork& work, const TileFilters& filters, const TableEntry* entries) {
  using sift::kDoubling, sift::kFirst, sift::kLater;
  std::size_t bytes =
      std::max({tile_bytes(filters, kFirst, kFirst), tile_bytes(filters, kLater, kLater),
                tile_bytes(filters, kFirst, kDoubling), tile_bytes(filters, kDoubling, kFirst)});
  const bool sliced = bytes > static_cast<std::size_t>(work.card.shared_bytes);
  if (sliced) {
    bytes =
        std::max(sliced_tile_bytes(filters.sets[kFirst]), sliced_tile_bytes(filters.sets[kLater]));
  }
  const DeviceArrays& arrays = work.arrays;
  const TileSchedule schedule(work.plan, work.card.multiprocessors * kBlocksPerMultiprocessor);
  launch("pyramid", sliced ? pyramid_kernel<true> : pyramid_kernel<false>,
         {dim3(schedule.size()), kTileThreads, bytes, work.card.can_chain}, work.stream,
         PyramidArguments{work.plan, filters, entries, schedule, arrays.source, arrays.pyramid,
                          arrays.candidates, arrays.settled.bits, arrays.base_progress,
                          arrays.next_pyramid_task});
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
