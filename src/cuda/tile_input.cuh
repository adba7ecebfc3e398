#pragma once

// Brings the pixels behind a tile into shared memory.

#include "cuda/tile_filter.cuh"

namespace cudasift::gpu {

inline constexpr int kTileThreads = kBlocksPerTile * kWarpSize;

/// The part of the source that a tile reads.
struct TileSource {
  sift::Plane plane;
  sift::Axis across;
  sift::Axis down;
  int rows;  ///< Of input.
  /// Subtracted from every pixel. Tensor cores round their sums towards zero, which costs less the
  /// smaller they are, and nothing on a flat tile.
  float offset;

  /// Loads the input columns from `left` on, as many as `image` is wide.
  __device__ void load(int left, const SplitImage& image) const {
    for (int x = threadIdx.x % kThreadsAcross * kRun; x < image.width; x += kThreadsAcross * kRun) {
      if (!down.upsamples && across.is_direct(left + image.width)) {
        load_run<8>(image, x, [&](sift::Axis::Pixels y) {
          return *reinterpret_cast<const float4*>(plane.row(y.near) + across.origin + left + x);
        });
        continue;
      }
      const sift::Axis::Pixels columns[kRun] = {
          across.pixels(left + x), across.pixels(left + x + 1), across.pixels(left + x + 2),
          across.pixels(left + x + 3)};
      const auto gather = [&](auto pixel) {
        return float4{pixel(columns[0]), pixel(columns[1]), pixel(columns[2]), pixel(columns[3])};
      };
      if (!down.upsamples && !across.upsamples) {
        load_run<8>(image, x, [&](sift::Axis::Pixels y) {
          return gather([&](sift::Axis::Pixels column) { return plane.row(y.near)[column.near]; });
        });
        continue;
      }
      load_run<4>(image, x, [&](sift::Axis::Pixels y) {
        const auto between_rows = [&](int column) {
          return sift::interpolate(plane.row(y.near)[column], plane.row(y.far)[column]);
        };
        return gather([&](sift::Axis::Pixels column) {
          return sift::interpolate(between_rows(column.near), between_rows(column.far));
        });
      });
    }
  }

 private:
  static constexpr int kRun = 4;
  static constexpr int kThreadsAcross = 16;
  static constexpr int kThreadsDown = kTileThreads / kThreadsAcross;

  // A thread takes kRun columns, and has the loads of `Batch` rows in flight at a time.
  template <int Batch, class Fetch>
  __device__ void load_run(const SplitImage& image, int x, Fetch fetch) const {
#pragma unroll 1
    for (int top = threadIdx.x / kThreadsAcross; top < rows; top += Batch * kThreadsDown) {
      sift::Axis::Pixels sources[Batch];
      const bool is_direct = down.is_direct(rows);
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const int y = min(top + i * kThreadsDown, rows - 1);
        sources[i] =
            is_direct ? sift::Axis::Pixels{down.origin + y, down.origin + y} : down.pixels(y);
      }
      float4 runs[Batch];
#pragma unroll
      for (int i = 0; i < Batch; ++i) runs[i] = fetch(sources[i]);
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        const int y = top + i * kThreadsDown;
        if (y >= rows) break;
        const SplitPair first(runs[i].x - offset, runs[i].y - offset);
        const SplitPair second(runs[i].z - offset, runs[i].w - offset);
        __half* high = image.data + y * image.pitch() + x;
        *reinterpret_cast<uint2*>(high) = {as_bits(first.high), as_bits(second.high)};
        *reinterpret_cast<uint2*>(high + image.width) = {as_bits(first.low), as_bits(second.low)};
      }
    }
  }
};

}  // namespace cudasift::gpu
