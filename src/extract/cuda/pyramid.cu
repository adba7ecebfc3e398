// All octaves in one launch, a tile a block. A task waits only for its image's earlier tasks.
//
// For a lone image, a block's number is its task. That assumes that blocks start in order, as they
// do in practice and as CUB's scan relies on, although CUDA does not promise it. A batch takes
// tasks by a ticket, which needs no such order, but which would slow a lone image down.

#include <algorithm>
#include <cstdlib>

#include "extract/cuda/image_table.cuh"
#include "extract/cuda/tile.cuh"

namespace cudasift::gpu {
namespace {

// With any more, the registers would spill.
constexpr int kBlocksPerMultiprocessor = 3;

// The block's place among those that have begun. `scratch` is shared memory, free again afterwards.
__device__ int take_ticket(int* counter, void* scratch) {
  int& ticket = *static_cast<int*>(scratch);
  follow_previous_kernel();
  if (threadIdx.x == 0) ticket = atomicAdd(counter, 1);
  __syncthreads();
  const int place = uniform(ticket);
  __syncthreads();
  return place;
}

template <bool Sliced, class Table>
__global__ void __launch_bounds__(kTileThreads, Sliced ? 1 : kBlocksPerMultiprocessor)
    pyramid_kernel(const __grid_constant__ Table table, const __grid_constant__ TileFilters filters,
                   const TableEntry* entries) {
  extern __shared__ Rims shared[];
  // Images take turns, so that one's later octaves need not wait for its first with the card idle.
  const Share<PyramidArguments> share = table.share(BlockOrder::interleaved);
  const PyramidArguments& arguments = share.image;
  if (is_called_off(arguments.condition)) return;
  constexpr bool kIsLone = std::is_same_v<Table, LoneTable<PyramidArguments>>;
  const TileTask task =
      arguments.schedule[kIsLone ? share.block : take_ticket(arguments.next_task, shared)];
  Tile<Sliced>(share.plan, arguments, filters, entries, task, shared).build();
}

using PyramidKernel = ImageKernel<PyramidArguments, TileFilters, const TableEntry*>;
const PyramidKernel kWhole{"pyramid", pyramid_kernel<false>, pyramid_kernel<false>};
const PyramidKernel kSliced{"pyramid", pyramid_kernel<true>, pyramid_kernel<true>};

}  // namespace

void build_pyramid(const Work& work, const TileFilters& filters, const TableEntry* entries) {
  using enum sift::FilterKind;
  std::size_t bytes =
      std::max({tile_bytes(filters, kFirst, kFirst), tile_bytes(filters, kLater, kLater),
                tile_bytes(filters, kFirst, kDoubling), tile_bytes(filters, kDoubling, kFirst)});
  const bool sliced = bytes > static_cast<std::size_t>(work.card.shared_bytes);
  if (sliced) {
    bytes =
        std::max(sliced_tile_bytes(filters.sets[kFirst]), sliced_tile_bytes(filters.sets[kLater]));
  }
  const auto schedule = [&](const ImageWork& image) {
    if (image.is_second_pass) return TileSchedule::over_bases(image.plan);
    return TileSchedule(
        image.plan, share_of(work.card.multiprocessors * kBlocksPerMultiprocessor, image, work));
  };
  const auto arguments = [&](const ImageWork& image) {
    const DeviceArrays& arrays = image.arrays;
    return PyramidArguments{schedule(image),          arrays.source,       arrays.pyramid,
                            arrays.candidates,        arrays.settled.bits, arrays.base_progress,
                            arrays.next_pyramid_task, image.condition()};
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
