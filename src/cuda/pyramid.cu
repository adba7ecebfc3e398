// All octaves in one launch. A block makes one tile: it loads the pixels behind it once, and for
// each level filters them along the rows into shared memory and then down the columns into
// registers, where the search for candidates finds them.
//
// A tile of a later octave waits for the tiles that make its base. Those have lower numbers, and
// blocks start in order, as CUB's scan also relies on.

#include <algorithm>
#include <cstdlib>
#include <cuda/atomic>

#include "cuda/candidates.cuh"
#include "cuda/stages.hpp"
#include "cuda/tile_input.cuh"

namespace cudasift::gpu {
namespace {

using sift::kStripRows;
using sift::kTileSide;
using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

constexpr int kFilteredPitch = quad_pitch(kTileSide);

// The first and last row of each warp's differences.
struct Rims {
  __half2 rows[2 * kTileWarps][kWarpSize];
};

// Shared memory holds the rims, the weights of two filters, the filtered rows and the input. The
// sizes are in quads.
struct SharedLayout {
  int weights;
  int filtered;
  int input;  // Where a tile's input does not fit, it is loaded in bands for each level.

  SharedLayout(const sift::FilterSets& sets, int limit_bytes) {
    const int side = std::max(sets.first.inputs(kTileSide), sets.later.inputs(kTileSide));
    const int doubling_taps = sets.doubling.lead + sets.doubling.trail;
    weights = ceil_div(std::max(side - kTileSide, 2 * doubling_taps), 4);
    filtered = side / 2 * kFilteredPitch;
    input = 0;
    input = std::min<int>(side / 2 * quad_pitch(side), (limit_bytes - bytes()) / sizeof(Quad));
  }

  std::size_t bytes() const { return sizeof(Rims) + (2 * weights + filtered + input) * sizeof(Quad); }
};

struct Arguments {
  sift::Plan plan;
  sift::FilterSets filters;
  const float* weights;
  Workspace workspace;
  SharedLayout shared;
};

class Tile {
 public:
  __device__ Tile(const Arguments& arguments, Quad* shared)
      : arguments_(arguments),
        plan_(arguments.plan),
        corner_(sift::tile_corner(plan_, blockIdx.x)),
        octave_(plan_.octaves[corner_.octave]),
        rows_(round_up(min(octave_.height - corner_.y, kTileSide), kStripRows)),
        rims_(*reinterpret_cast<Rims*>(shared)),
        row_weights_(shared + sizeof(Rims) / sizeof(Quad)),
        column_weights_(row_weights_ + arguments.shared.weights),
        filtered_(column_weights_ + arguments.shared.weights),
        input_(filtered_ + arguments.shared.filtered) {
    const sift::Source kind = plan_.source_kind(corner_.octave);
    across_ = make_axis(arguments.filters, kind, corner_.x, kTileSide, source().width);
    down_ = make_axis(arguments.filters, kind, corner_.y, kTileSide, source().height);
  }

  __device__ void build() {
    load_weights(arguments_.weights, *across_.filters, 0, &row_weights_->x);
    if (!is_first_octave()) wait_for_base();
    if (input_fits()) load_input(source(), across_, down_, {0, input_pairs()}, input_);

    Strip previous{};
    Differences finer{};
    Differences layer{};
    for (int level = 0; level < plan_.levels(); ++level) {
      sync_with_loads();
      load_weights(arguments_.weights, *down_.filters, level, &column_weights_->x);
      if (level == plan_.options.layers + 1) announce_base();
      rims_.rows[2 * warp()][lane()] = layer.rows[0];
      rims_.rows[2 * warp() + 1][lane()] = layer.rows[kStripRows - 1];
      filter_rows(level);

      sync_with_loads();
      if (level + 1 < plan_.levels()) {
        load_weights(arguments_.weights, *across_.filters, level + 1, &row_weights_->x);
      }
      unsigned candidates = 0;
      if (warp() * kStripRows < rows_) {
        const Strip blurred =
            filter_strip(down_.filters->doubling, filtered_ + lane(), kFilteredPitch, warp(),
                         &column_weights_->x, down_.filters->levels[level].taps);
        store(blurred, level);
        const Differences coarser = subtract(blurred, previous);
        if (level >= sift::kExtraLevels) {
          candidates =
              find_candidates(finer, layer, coarser, rims_.rows[max(2 * warp() - 1, 0)][lane()],
                              rims_.rows[min(2 * warp() + 2, 2 * kTileWarps - 1)][lane()],
                              plan_.candidate_threshold);
        }
        previous = blurred;
        finer = layer;
        layer = coarser;
      }
      if (level >= sift::kExtraLevels) mark(candidates, level - 2);
    }
  }

 private:
  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static int warp() { return threadIdx.x / kWarpSize; }

  __device__ bool is_first_octave() const { return corner_.octave == plan_.built.begin; }
  __device__ sift::Plane source() const {
    return is_first_octave() ? plan_.source(arguments_.workspace.source)
                             : plan_.level(arguments_.workspace.pyramid, corner_.octave, 0);
  }
  __device__ int input_pitch() const { return quad_pitch(across_.filters->inputs(kTileSide)); }
  __device__ int input_pairs() const { return down_.filters->inputs(rows_) / 2; }
  __device__ bool input_fits() const {
    return input_pairs() * input_pitch() <= arguments_.shared.input;
  }

  __device__ Counter finished_tiles(const sift::Octave& octave, int y) const {
    return Counter(arguments_.workspace.finished_tiles[sift::tile_at(octave, y, 0)]);
  }

  // A thread waits for one row of the previous octave's tiles.
  __device__ void wait_for_base() const {
    const sift::Octave& finer = plan_.octaves[corner_.octave - 1];
    // Past the bottom edge, mirroring turns the trail upwards.
    const int reach = max(down_.filters->lead, down_.filters->trail) + kStripRows + 1;
    const sift::Range rows = sift::Range{corner_.y, corner_.y + rows_}.widened(reach, octave_.height);
    const int y = (2 * rows.begin / kTileSide + threadIdx.x) * kTileSide;
    if (y < 2 * rows.end) {
      while (finished_tiles(finer, y).load(cuda::memory_order_acquire) < finer.tiles_across()) {
      }
    }
    __syncthreads();
  }

  // Call it after a barrier that follows the base's stores.
  __device__ void announce_base() const {
    if (threadIdx.x == kTileThreads - 1) {
      finished_tiles(octave_, corner_.y).fetch_add(1, cuda::memory_order_release);
    }
  }

  // Filters the rows that this level's columns need.
  __device__ void filter_rows(int level) const {
    const sift::Filter& vertical = down_.filters->levels[level];
    const int first = (down_.filters->lead - vertical.lead) / 2;
    const int pairs = ((down_.filters->doubling ? rows_ / 2 : rows_) + vertical.taps) / 2;
    for (int done = 0, band = pairs; done < pairs; done += band) {
      if (!input_fits()) {
        band = min(arguments_.shared.input / input_pitch(), pairs - done);
        __syncthreads();
        load_input(source(), across_, down_, {first + done, first + done + band}, input_);
        sync_with_loads();
      }
      filter_band(level, input_ + (input_fits() ? first * input_pitch() : 0), band,
                  filtered_ + done * kFilteredPitch);
    }
  }

  // A thread makes a strip along one pair of rows. Consecutive lanes take consecutive pairs.
  __device__ void filter_band(int level, const Quad* input, int pairs, Quad* output) const {
    const sift::Filter& filter = across_.filters->levels[level];
    input += (across_.filters->lead - filter.lead) / 2;
    for (int task = threadIdx.x; task < pairs * (kTileSide / kStripRows); task += kTileThreads) {
      const int strip = small_quotient(task, pairs);
      const int pair = task - strip * pairs;
      const Strip sums = filter_strip(across_.filters->doubling, input + pair * input_pitch(), 1,
                                      strip, &row_weights_->x, filter.taps);
#pragma unroll
      for (int x = 0; x < kStripRows; x += 2) {
        output[pair * kFilteredPitch + (strip * kStripRows + x) / 2] = {
            sums.at[x].x, sums.at[x + 1].x, sums.at[x].y, sums.at[x + 1].y};
      }
    }
  }

  // Rows are written up to their pitch, so that later vector loads meet only finite values.
  __device__ void store(const Strip& blurred, int level) const {
    const int x = corner_.x + 2 * lane();
    const int y = corner_.y + kStripRows * warp();
    if (x < octave_.pitch && (level > 0 || is_first_octave())) {
      const sift::Plane plane = plan_.level(arguments_.workspace.pyramid, corner_.octave, level);
      float* column = plane.row(y) + x;
#pragma unroll
      for (int i = 0; i < kStripRows; ++i) {
        if (i < plane.height - y) *reinterpret_cast<float2*>(column + i * plane.pitch) = blurred.at[i];
      }
    }
    if (level == plan_.options.layers && corner_.octave + 1 < plan_.octave_count) {
      const sift::Plane base = plan_.level(arguments_.workspace.pyramid, corner_.octave + 1, 0);
#pragma unroll
      for (int i = 0; i < kStripRows; i += 2) {
        const int row = (y + i) / 2;
        if (x / 2 < base.pitch && row < base.height) base.row(row)[x / 2] = blurred.at[i].x;
      }
    }
  }

  // Also clears the same sites in the other bitmap.
  __device__ void mark(unsigned candidates, int layer) const {
    const std::int64_t index =
        (std::int64_t{blockIdx.x} * plan_.options.layers + layer - 1) * kTileThreads + threadIdx.x;
    reinterpret_cast<std::uint16_t*>(arguments_.workspace.candidates)[index] = candidates;
    reinterpret_cast<std::uint16_t*>(arguments_.workspace.settled)[index] = 0;
  }

  const Arguments& arguments_;
  const sift::Plan& plan_;
  const sift::Site corner_;
  const sift::Octave& octave_;
  const int rows_;  // Whole strips that reach into the image.
  Rims& rims_;
  Quad* const row_weights_;
  Quad* const column_weights_;
  Quad* const filtered_;
  Quad* const input_;
  sift::Axis across_;
  sift::Axis down_;
};

#ifndef PYR_BLOCKS
#define PYR_BLOCKS 3
#endif
__global__ void __launch_bounds__(kTileThreads, PYR_BLOCKS)
    pyramid_kernel(const __grid_constant__ Arguments arguments) {
  extern __shared__ Quad shared[];
  Tile tile(arguments, shared);
  follow_previous_kernel();
  tile.build();
}

}  // namespace

void build_pyramid(const Call& call, const sift::FilterSets& filters, const float* weights) {
  const SharedLayout shared(filters, call.card.shared_bytes);
  launch("pyramid", pyramid_kernel,
         {dim3(call.plan.tile_count), kTileThreads, shared.bytes(), call.card.can_chain},
         call.stream, Arguments{call.plan, filters, weights, call.workspace, shared});
}

Card load_pyramid(int device) {
  load_kernel(pyramid_kernel);
  cudaFuncAttributes code{};
  CUDASIFT_CHECK(cudaFuncGetAttributes(&code, pyramid_kernel));
  Card card{device_attribute(cudaDevAttrMultiProcessorCount, device),
            device_attribute(cudaDevAttrMaxSharedMemoryPerBlockOptin, device),
            code.ptxVersion >= 90 && !std::getenv("NOCHAIN")};
  // Always the card's own limit, so that extractors with different options cannot disagree.
  CUDASIFT_CHECK(cudaFuncSetAttribute(pyramid_kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                      card.shared_bytes));
  // Lets a large card stand in for a small one in tests.
  if (const char* limit = std::getenv("CUDASIFT_MAX_SHARED_BYTES")) {
    constexpr int kLeastOfAnyCard = 64 << 10;
    card.shared_bytes = std::clamp(std::atoi(limit), kLeastOfAnyCard, card.shared_bytes);
  }
  return card;
}

}  // namespace cudasift::gpu
