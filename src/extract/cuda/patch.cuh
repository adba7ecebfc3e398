#pragma once

// A warp makes the 3 x 3 pixels around a site, of one or two levels that are not stored, from one
// patch. patch_filters.hpp has the method.

#include <cstdint>

#include "extract/cuda/patch_filters.hpp"
#include "extract/cuda/tensor_core.cuh"
#include "extract/sift/site.hpp"
#include "runtime/cuda/launch.cuh"

namespace cudasift::gpu {

/// The arrays that cubes are made from, as in DeviceArrays.
struct CubeSources {
  float* source;
  float* pyramid;
};

/// What one thread asks a warp to make.
struct alignas(16) PatchRequest {
  struct Pixel {
    int x;
    int y;
  };

  union {
    const float* corner;  ///< Inside the plane: the patch's first pixel.
    Pixel first;          ///< At its edge: where that would be.
  };
  int pitch;  ///< Inside the plane: its pitch. At its edge: the octave's number, with its bits
              ///< flipped.
  std::uint8_t down;  ///< The numbers of the two matrices.
  std::uint8_t across;
  std::uint16_t target;  ///< Where the pixels go.

  PatchRequest() = default;
  __device__ PatchRequest(const sift::Plan& plan, const CubeSources& sources,
                          const sift::Site& site, PatchKind kind, int first_output)
      : target(first_output) {
    const Pixel start{site.x - patch_reach(kind), site.y - patch_reach(kind)};
    down = 2 * kind + (start.y & 1);
    across = 2 * kind + (start.x & 1);
    first = {start.x >> 1, start.y >> 1};
    pitch = ~site.octave;
    // The last octave has no base after it, but it is too small for any patch to lie inside.
    const sift::Octave& octave = plan.octaves[site.octave];
    if (first.x < 0 || first.y < 0 || 2 * (first.x + patch_side(kind)) > octave.width ||
        2 * (first.y + patch_side(kind)) > octave.height) {
      return;
    }
    const sift::Plane plane = kind == kFinest ? plan.source(sources.source)
                                              : plan.level(sources.pyramid, site.octave + 1, 0);
    corner = plane.row(first.y) + first.x;
    pitch = plane.pitch;
  }

  __device__ bool is_at_edge() const { return pitch < 0; }
  __device__ int edge_octave() const { return ~pitch; }
  __device__ PatchKind kind() const { return static_cast<PatchKind>(down / 2); }
};

/// A patch is filtered as two halves, side by side; the smallest has only the first. In each, lane
/// 4g + t holds one column of rows t, t + 4 and so on. The whole warp must make it together.
template <PatchKind Kind>
class Patch {
 public:
  __device__ Patch(const sift::Plan& plan, const CubeSources& sources,
                   const PatchRequest& request) {
    if (__builtin_expect(request.is_at_edge(), 0)) {
      load_at_edge(plan, sources, request);
      return;
    }
    const float* first = request.corner + (row(0) * request.pitch + column(0));
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        if (has_column(half)) at_[half][i] = __ldca(first + 4 * i * request.pitch + 8 * half);
      }
    }
  }

  /// Writes each level's 3 x 3 pixels to `output`, from the request's target on.
  __device__ void filter(const PatchMatrix* matrices, const PatchRequest& request,
                         float* output) const {
    // As in a tile, the sums are kept small, because tensor cores round them towards zero.
    const float offset = __shfl_sync(kWholeWarp, at_[0][kRows / 2], kWarpSize - 4);
    // Eight outputs leave room in a first operand for their high and their low halves, so two
    // products give all four terms.
    const SquareFragment down = share_of(matrices[request.down]);
    SquareFragment rows{};
#pragma unroll
    for (int half = 0; half < kHalves; ++half) {
      const auto pixel = [&](int i) { return i < kRows ? at_[half][i] - offset : 0; };
      const SplitPair upper(pixel(0), pixel(1));
      const SplitPair lower = kRows > 2 ? SplitPair(pixel(2), pixel(3)) : SplitPair{};
      float sums[4] = {};
      accumulate(down, upper.low, lower.low, sums);
      accumulate(down, upper.high, lower.high, sums);
      const SplitPair pair(sums[0] + sums[2], sums[1] + sums[3]);
      rows.at[2 * half] = pair.high;
      rows.at[2 * half + 1] = pair.low;
    }
    const SquareFragment across = share_of(matrices[request.across]);
    float sums[4] = {};
    accumulate(rows, across.at[1], across.at[3], sums);
    accumulate(rows, across.at[0], across.at[2], sums);

    // Only where a level's rows meet its own columns is there a pixel.
    const int level = lane() / 4 / kOutputsPerLevel;
    const int y = lane() / 4 % kOutputsPerLevel;
    const int x = lane() % 4 * 2 - level * kOutputsPerLevel;
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      if (level < kLevels && y < 3 && x >= 0 && x + i < 3) {
        output[request.target + 9 * level + 3 * y + x + i] = sums[i] + sums[i + 2] + offset;
      }
    }
  }

 private:
  static constexpr int kRows = patch_side(Kind) / 4;
  static constexpr int kHalves = ceil_div(patch_side(Kind), 8);
  static constexpr int kLevels = Kind == kCoarsest ? 2 : 1;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static int row(int i) { return lane() % 4 + 4 * i; }
  // This order puts the columns' sums where the second product expects them.
  __device__ static int column(int half) { return lane() / 8 + lane() / 4 % 2 * 4 + 8 * half; }
  __device__ static bool has_column(int half) {
    return 8 * (half + 1) <= patch_side(Kind) || column(half) < patch_side(Kind);
  }

  __device__ static SquareFragment share_of(const PatchMatrix& matrix) {
    const uint4 pairs = __ldg(reinterpret_cast<const uint4*>(&matrix.lanes[lane()]));
    return {{as_pair(pairs.x), as_pair(pairs.y), as_pair(pairs.z), as_pair(pairs.w)}};
  }

  // A base lacks the last pixel of an odd length, so this reads the level that it was taken from.
  __device__ void load_at_edge(const sift::Plan& plan, const CubeSources& sources,
                               const PatchRequest& request) {
    const sift::Plane plane =
        Kind == kFinest ? plan.source(sources.source)
                        : plan.level(sources.pyramid, request.edge_octave(), plan.options.layers);
    const auto place = [](int index, int size) {
      return Kind == kFinest ? clamp(index, 0, size - 1) : sift::mirror(2 * index, size);
    };
    int columns[kHalves];
#pragma unroll
    for (int half = 0; half < kHalves; ++half)
      columns[half] = place(request.first.x + column(half), plane.width);
#pragma unroll
    for (int i = 0; i < kRows; ++i) {
      const float* pixels = plane.row(place(request.first.y + row(i), plane.height));
#pragma unroll
      for (int half = 0; half < kHalves; ++half) {
        if (has_column(half)) at_[half][i] = __ldca(pixels + columns[half]);
      }
    }
  }

  float at_[kHalves][kRows] = {};
};

}  // namespace cudasift::gpu
