#pragma once

// Brings the pixels behind a tile into shared memory.

#include "extract/cuda/tile_filter.cuh"

namespace cudasift::gpu {

inline constexpr int kTileThreads = kBlocksPerTile * kWarpSize;

/// The part of the source that a tile reads.
struct TileSource {
  sift::Plane plane;
  sift::Axis across;
  sift::Axis down;
  int rows;  ///< The rows of input to load; a multiple of kMatrixSide.
  int centre_x;
  int centre_y;

  /// The centre's value, which is subtracted from every pixel. Tensor cores round their sums
  /// towards zero, which costs less the smaller they are, and nothing on a flat tile.
  __device__ float offset() const { return __ldca(plane.row(centre_y) + centre_x); }

  /// Loads the input columns from `left` on, as many as `image` is wide.
  __device__ void load(int left, const SplitImage& image) const {
    const float* const base = plane.row(centre_y);
    const auto read = [&](int index) { return __ldca(base + index); };
    if (across.upsamples || down.upsamples) {
      load_runs<4>(left, image, [&](int x, const Row(&row)[4], float4(&runs)[4]) {
        for_each_pixel(x, runs, [&](sift::Axis::Pixels column, int i) {
          const auto between_rows = [&](int at) {
            return sift::interpolate(read(at + row[i].near), read(at + row[i].far));
          };
          return sift::interpolate(between_rows(column.near), between_rows(column.far));
        });
      });
    } else if (!across.is_direct(left + image.width)) {
      load_runs<kBatch>(left, image, [&](int x, const Row(&row)[kBatch], float4(&runs)[kBatch]) {
        for_each_pixel(x, runs, [&](sift::Axis::Pixels column, int i) {
          return read(column.near + row[i].near);
        });
      });
    } else if (rows <= 8 * kThreadsDown) {
      load_runs<8>(left, image, direct(base));
    } else {
      load_runs<kBatch>(left, image, direct(base));
    }
  }

 private:
  using Row = sift::Axis::Pixels;  // Its two source rows, in floats from the centre's row.
  static constexpr int kRun = 4;
  static constexpr int kThreadsAcross = 16;
  static constexpr int kThreadsDown = kTileThreads / kThreadsAcross;
  static constexpr int kBatch = 14;  // Takes all rows at once with the default options.

  __device__ static void store_run(__half* target, __half2 first, __half2 second) {
    *reinterpret_cast<std::uint64_t*>(target) =
        std::uint64_t{as_bits(second)} << 32 | as_bits(first);
  }

  struct Direct {
    const float* origin;
    template <int Batch>
    __device__ void operator()(int x, const Row (&row)[Batch], float4 (&runs)[Batch]) const {
#pragma unroll
      for (int i = 0; i < Batch; ++i) {
        runs[i] = __ldcg(reinterpret_cast<const float4*>(origin + x + row[i].near));
      }
    }
  };
  __device__ Direct direct(const float* base) const { return {base + across.origin}; }

  template <int Batch, class Pixel>
  __device__ void for_each_pixel(int x, float4 (&runs)[Batch], Pixel pixel) const {
    sift::Axis::Pixels columns[kRun];
#pragma unroll
    for (int j = 0; j < kRun; ++j) columns[j] = across.pixels(x + j);
#pragma unroll
    for (int i = 0; i < Batch; ++i) {
      runs[i] = {pixel(columns[0], i), pixel(columns[1], i), pixel(columns[2], i),
                 pixel(columns[3], i)};
    }
  }

  // A thread takes runs of kRun columns, and has the loads of `Batch` rows in flight at a time.
  template <int Batch, class Fetch>
  __device__ void load_runs(int left, const SplitImage& image, Fetch fetch) const {
#pragma unroll 1
    for (int top = threadIdx.x / kThreadsAcross; top < rows; top += Batch * kThreadsDown) {
      // A thread repeats its last row: behind a branch, the loads would wait for one another.
      static_assert(kThreadsDown == kMatrixSide);
      const int last = rows - kThreadsDown + threadIdx.x / kThreadsAcross;
      const auto row = [&](int i) { return min(top + i * kThreadsDown, last); };
      Row sources[Batch];
      const auto find_rows = [&](auto pixels) {
#pragma unroll
        for (int i = 0; i < Batch; ++i) {
          const sift::Axis::Pixels y = pixels(row(i));
          sources[i] = {(y.near - centre_y) * plane.pitch, (y.far - centre_y) * plane.pitch};
        }
      };
      if (down.is_direct(rows)) {
        find_rows([&](int y) { return sift::Axis::Pixels{down.origin + y, down.origin + y}; });
      } else {
        find_rows([&](int y) { return down.pixels(y); });
      }

#pragma unroll 1
      for (int x = threadIdx.x % kThreadsAcross * kRun; x < image.width;
           x += kThreadsAcross * kRun) {
        float4 runs[Batch];
        const float centre = offset();  // Read here, it arrives together with the runs.
        fetch(left + x, sources, runs);
#pragma unroll
        for (int i = 0; i < Batch; ++i) {
          const SplitPair first(runs[i].x - centre, runs[i].y - centre);
          const SplitPair second(runs[i].z - centre, runs[i].w - centre);
          __half* high = image.data + row(i) * image.pitch() + x;
          store_run(high, first.high, second.high);
          store_run(high + image.width, first.low, second.low);
        }
      }
    }
  }
};

}  // namespace cudasift::gpu
