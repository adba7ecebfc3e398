// All octaves in one launch, a tile a block. A tile of a later octave waits for the tiles that make
// its base. Those have lower numbers, and blocks start in order, as CUB's scan also relies on.

#include <algorithm>
#include <cstdlib>

#include "cuda/stages.hpp"
#include "cuda/tile.cuh"

namespace cudasift::gpu {
namespace {

#ifndef PYR_BLOCKS
#define PYR_BLOCKS 3
#endif

template <bool HoldsAll>
__global__ void __launch_bounds__(kTileThreads, HoldsAll ? PYR_BLOCKS : 1)
    pyramid_kernel(const __grid_constant__ PyramidArguments arguments) {
  extern __shared__ Quad shared[];
  const Tile<HoldsAll> tile(arguments, blockIdx.x, shared);
  tile.prepare();
  follow_previous_kernel();
  tile.build();
}

}  // namespace

void build_pyramid(const Call& call, const sift::FilterSets& filters, const float* weights) {
  const TileMemory memory(filters, call.card.shared_bytes);
  launch("pyramid", memory.holds_all() ? pyramid_kernel<true> : pyramid_kernel<false>,
         {dim3(call.plan.tile_count), kTileThreads, memory.bytes(), call.card.can_chain},
         call.stream, PyramidArguments{call.plan, filters, weights, call.workspace, memory});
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
          code.ptxVersion >= 90 && !std::getenv("NOCHAIN")};
}

}  // namespace cudasift::gpu
