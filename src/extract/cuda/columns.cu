#include "extract/columns.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {
namespace {

constexpr int kThreads = 128;

// A thread a keypoint.
__global__ void columns_kernel(const Keypoint* keypoints, int count, KeypointColumns columns) {
  const int row = blockIdx.x * kThreads + threadIdx.x;
  if (row < count) columns.write(row, keypoints[row]);
}

}  // namespace

void enqueue_columns(const Keypoint* keypoints, int count, const KeypointColumns& columns,
                     Stream stream) {
  launch("columns", columns_kernel, {dim3(ceil_div(count, kThreads)), kThreads}, stream, keypoints,
         count, columns);
}

void load_columns() { load_kernel(columns_kernel); }

}  // namespace cudasift::gpu
