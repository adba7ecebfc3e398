// All octaves in one launch, a tile a block. CUDA may start blocks in any order, so each takes the
// next task by a ticket. It then waits only for earlier tasks, whose blocks are already running.

#include <algorithm>
#include <cstdlib>

#include "extract/cuda/image_table.cuh"
#include "extract/cuda/tile.cuh"

namespace cudasift::gpu {
namespace {

// With any more, the registers would spill.
constexpr int kBlocksPerMultiprocessor = 3;

template <bool Sliced, class Table>
__global__ void __launch_bounds__(kTileThreads, Sliced ? 1 : kBlocksPerMultiprocessor)
    pyramid_kernel(const __grid_constant__ Table table, const __grid_constant__ TileFilters filters,
                   const TableEntry* entries) {
  extern __shared__ Rims shared[];
  // Images take turns, so that one's later octaves need not wait for its first with the card idle.
  const Share<PyramidArguments> share = table.share(BlockOrder::interleaved);
  const PyramidArguments& arguments = share.image;
  follow_previous_kernel();
  int& ticket = *reinterpret_cast<int*>(shared);
  if (threadIdx.x == 0) ticket = atomicAdd(arguments.next_task, 1);
  __syncthreads();
  const TileTask task = arguments.schedule[uniform(ticket)];
  __syncthreads();  // The tile takes over the ticket's memory.
  Tile<Sliced>(share.plan, arguments, filters, entries, task, shared).build();
}

using PyramidKernel = ImageKernel<PyramidArguments, TileFilters, const TableEntry*>;
const PyramidKernel kWhole{"pyramid", pyramid_kernel<false>, pyramid_kernel<false>};
const PyramidKernel kSliced{"pyramid", pyramid_kernel<true>, pyramid_kernel<true>};

}  // namespace

void build_pyramid(const Work& work, const TileFilters& filters, const TableEntry* entries) {
  using sift::kDoubling, sift::kFirst, sift::kLater;
  std::size_t bytes =
      std::max({tile_bytes(filters, kFirst, kFirst), tile_bytes(filters, kLater, kLater),
                tile_bytes(filters, kFirst, kDoubling), tile_bytes(filters, kDoubling, kFirst)});
  const bool sliced = bytes > static_cast<std::size_t>(work.card.shared_bytes);
  if (sliced) {
    bytes =
        std::max(sliced_tile_bytes(filters.sets[kFirst]), sliced_tile_bytes(filters.sets[kLater]));
  }
  const auto schedule = [&](const ImageWork& image) {
    return TileSchedule(
        image.plan, share_of(work.card.multiprocessors * kBlocksPerMultiprocessor, image, work));
  };
  const auto arguments = [&](const ImageWork& image) {
    const DeviceArrays& arrays = image.arrays;
    return PyramidArguments{schedule(image),         arrays.source,       arrays.pyramid,
                            arrays.candidates,       arrays.settled.bits, arrays.base_progress,
                            arrays.next_pyramid_task};
  };
  (sliced ? kSliced : kWhole)
      .launch(
          work, {{}, kTileThreads, bytes, work.card.can_chain},
          [&](const ImageWork& image) { return schedule(image).size(); }, arguments, filters,
          entries);
}

Card load_pyramid(int device) {
  int shared_bytes = device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  for (const PyramidKernel& kernel : {kWhole, kSliced}) {
    kernel.load();
    // Always the card's own limit, so that extractors with different options cannot disagree.
    constexpr auto kLimit = cudaFuncAttributeMaxDynamicSharedMemorySize;
    CUDASIFT_CHECK(cudaFuncSetAttribute(kernel.lone, kLimit, shared_bytes));
    CUDASIFT_CHECK(cudaFuncSetAttribute(kernel.batch, kLimit, shared_bytes));
  }
  // Lets a large card stand in for a small one in tests.
  if (const char* limit = std::getenv("CUDASIFT_MAX_SHARED_BYTES")) {
    constexpr int kLeastOfAnyCard = 64 << 10;
    shared_bytes = std::clamp(std::atoi(limit), kLeastOfAnyCard, shared_bytes);
  }
  cudaFuncAttributes code{};
  CUDASIFT_CHECK(cudaFuncGetAttributes(&code, kSliced.lone));
  return {device_attribute(cudaDevAttrMultiProcessorCount, device), shared_bytes,
          code.ptxVersion >= 90};
}

}  // namespace cudasift::gpu
