// A thread for each pixel as shown. A block's square keeps the reads of a quarter turn in the
// cache.

#include "io/cuda/kernels.hpp"
#include "io/orientation.hpp"

namespace cudasift::io {
namespace {

constexpr int kSide = 16;

__global__ void turn_kernel(const std::uint8_t* stored, int stored_width, int stored_height,
                            int orientation, std::uint8_t* shown, int width, int height) {
  const int x = blockIdx.x * kSide + threadIdx.x;
  const int y = blockIdx.y * kSide + threadIdx.y;
  if (x >= width || y >= height) return;
  const Pixel from = stored_pixel(orientation, {x, y}, stored_width, stored_height);
  shown[y * width + x] = stored[from.y * stored_width + from.x];
}

}  // namespace

cudaError_t turn(const std::uint8_t* stored, int stored_width, int stored_height, int orientation,
                 std::uint8_t* shown, cudaStream_t stream) {
  const int width = swaps_sides(orientation) ? stored_height : stored_width;
  const int height = swaps_sides(orientation) ? stored_width : stored_height;
  const dim3 blocks(ceil_div(width, kSide), ceil_div(height, kSide));
  turn_kernel<<<blocks, dim3(kSide, kSide), 0, stream>>>(stored, stored_width, stored_height,
                                                         orientation, shown, width, height);
  return cudaGetLastError();
}

}  // namespace cudasift::io
