#pragma once

#include "extract/sift/grid.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {

/// The Lanes of sift/grid.hpp on a warp: its threads take the items in turn.
struct WarpLanes {
  template <int Rows, int Columns, class Body>
  __device__ void for_each(const Body& body) const {
    static_assert(kWarpSize % Columns == 0, "a lane keeps its column");
    __syncwarp();  // The last step's reads may be of what this one writes.
#pragma unroll 4
    for (int first = 0; first < Rows; first += kWarpSize / Columns) {
      const int row = first + lane / Columns;
      if (Rows * Columns % kWarpSize == 0 || row < Rows) body(row, lane % Columns);
    }
    __syncwarp();
  }

  template <int Rows, int Columns, class Term>
  __device__ sift::Moments sum(const Term& term) const {
    sift::Moments total{};
    for_each<Rows, Columns>([&](int row, int column) { total += term(row, column); });
    for (int step = 1; step < kWarpSize; step *= 2) {
      const auto other = [step](float own) { return __shfl_xor_sync(kWholeWarp, own, step); };
      total += {other(total.xx), other(total.xy), other(total.yy)};
    }
    return total;
  }

  unsigned lane = threadIdx.x % kWarpSize;
};

}  // namespace cudasift::gpu
