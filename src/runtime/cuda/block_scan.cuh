#pragma once

#include <cub/block/block_scan.cuh>

namespace cudasift::gpu {

struct Scan {
  int before;  ///< The sum over the threads before this one.
  int total;
};

/// Every thread of the block must call it.
template <int Threads>
__device__ Scan block_scan(int value) {
  using BlockScan = cub::BlockScan<int, Threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ typename BlockScan::TempStorage storage;
  Scan scan;
  BlockScan(storage).ExclusiveSum(value, scan.before, scan.total);
  __syncthreads();
  return scan;
}

}  // namespace cudasift::gpu
