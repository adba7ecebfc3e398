#pragma once

// A block's work on one tile of the pyramid. It loads the pixels behind the tile once. For each
// level it filters them along the rows into shared memory, and then down the columns into
// registers, where the search for candidates finds them.

#include <algorithm>
#include <cuda/atomic>

#include "cuda/candidates.cuh"
#include "cuda/tile_input.cuh"
#include "cuda/workspace.hpp"

namespace cudasift::gpu {

inline constexpr int kFilteredPitch = quad_pitch(sift::kTileSide);

/// What a level's two passes need, worked out once for the block.
struct alignas(16) LevelSteps {
  int row_taps;
  int row_weights;  ///< An offset.
  int first_quad;   ///< Of the input.
  int pairs;        ///< Of rows to filter.
  int column_taps;
  int column_weights;
};

/// Shared memory holds this, then the filtered rows, the input and the weights.
struct TileHeader {
  LevelSteps steps[sift::kMaxLevels];
  __half2 rims[2 * kTileWarps][kWarpSize];  ///< The first and last row of each warp's differences.
};

/// Sizes in quads.
struct TileMemory {
  int filtered;
  int input;
  int weights;  ///< For one axis.

  /// With too little room, the weights stay in global memory and the input comes in bands.
  TileMemory(const sift::FilterSets& sets, std::size_t limit_bytes) {
    const int side =
        std::max(sets.first.inputs(sift::kTileSide), sets.later.inputs(sift::kTileSide));
    filtered = side / 2 * kFilteredPitch;
    input = side / 2 * quad_pitch(side);
    weights = std::max({sets.doubling.weights, sets.first.weights, sets.later.weights}) / 4;
    if (bytes() <= limit_bytes) return;
    weights = 0;
    input = static_cast<int>((limit_bytes - sizeof(TileHeader)) / sizeof(Quad)) - filtered;
  }

  bool holds_all() const { return weights > 0; }
  std::size_t bytes() const {
    return sizeof(TileHeader) + (filtered + input + 2 * weights) * sizeof(Quad);
  }
};

struct PyramidArguments {
  sift::Plan plan;
  sift::FilterSets filters;
  const float* weights;
  Workspace workspace;
  TileMemory memory;
};

/// A thread makes two columns of one strip, and a warp the whole strip.
template <bool HoldsAll>
class Tile {
 public:
  __device__ Tile(const PyramidArguments& arguments, int number, Quad* shared)
      : arguments_(arguments),
        plan_(arguments.plan),
        number_(number),
        corner_(sift::tile_corner(plan_, number)),
        octave_(plan_.octaves[corner_.octave]),
        rows_(round_up(min(octave_.height - corner_.y, +kSide), +kStripRows)),
        across_(axis(corner_.x, source().width)),
        down_(axis(corner_.y, source().height)),
        doubles_rows_(across_.filters->doubling),
        doubles_columns_(down_.filters->doubling),
        input_pitch_(quad_pitch(across_.filters->inputs(kSide))),
        header_(*reinterpret_cast<TileHeader*>(shared)),
        filtered_(shared + sizeof(TileHeader) / sizeof(Quad)),
        input_(filtered_ + arguments.memory.filtered),
        weights_(&input_[arguments.memory.input].x) {}

  /// The part that needs no result of the previous kernel.
  __device__ void prepare() const {
    const sift::FilterSet& across = *across_.filters;
    const sift::FilterSet& down = *down_.filters;
    const int second = 4 * arguments_.memory.weights;
    if (HoldsAll) {
      load_weights(arguments_.weights, across, weights_);
      load_weights(arguments_.weights, down, weights_ + second);
    }
    if (const int level = threadIdx.x; level < plan_.levels()) {
      const sift::Filter row = across.levels[level];
      const sift::Filter column = down.levels[level];
      header_.steps[level] = {
          row.taps,
          row.offset - (HoldsAll ? across.levels[0].offset : 0),
          (down.lead - column.lead) / 2 * input_pitch_ + (across.lead - row.lead) / 2,
          ((down.doubling ? rows_ / 2 : rows_) + column.taps) / 2,
          column.taps,
          column.offset - (HoldsAll ? down.levels[0].offset - second : 0)};
    }
  }

  __device__ void build() const {
    if (!is_first_octave()) wait_for_base();
    if (HoldsAll)
      load_input(source(), across_, down_, {0, down_.filters->inputs(rows_) / 2}, input_);
    sync_with_loads();

    const int layers = plan_.options.layers;
    const __half2 threshold = __float2half2_rn(plan_.candidate_threshold);
    // Rows are written up to their pitch, so that later vector loads meet only finite values.
    const bool is_stored = x() < octave_.pitch && y() < octave_.height;
    float* output = plan_.level(pyramid(), corner_.octave, 0).row(y()) + x();
    Strip previous{};
    CandidateSearch search;
    for (int level = 0; level < plan_.levels(); ++level, output += octave_.level_stride) {
      const LevelSteps& steps = header_.steps[level];
      header_.rims[2 * warp()][lane()] = search.top_row();
      header_.rims[2 * warp() + 1][lane()] = search.bottom_row();
      filter_rows(steps);
      __syncthreads();

      // A strip below the image filters stale rows and keeps nothing, which is cheaper than a
      // branch.
      const Strip blurred =
          filter_strip(doubles_columns_, filtered_ + lane(), kFilteredPitch, warp(),
                       weights() + steps.column_weights, steps.column_taps);
      if (is_stored && (level > 0 || is_first_octave())) store(blurred, output);
      if (level == layers) store_base(blurred);
      const Differences coarser = subtract(blurred, previous);
      previous = blurred;
      if (level >= sift::kExtraLevels) {
        const auto candidates =
            search.candidates(coarser, rim(2 * warp() - 1), rim(2 * warp() + 2));
        mark(is_stored ? candidates : 0, level - 2);
      }
      search.advance(coarser, level >= 2 && level <= layers + 1, threshold);
      __syncthreads();
      if (level == layers) announce_base();
    }
  }

 private:
  static constexpr int kSide = sift::kTileSide;
  static constexpr int kStripRows = sift::kStripRows;
  using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

  __device__ static int lane() { return threadIdx.x % kWarpSize; }
  __device__ static int warp() { return threadIdx.x / kWarpSize; }
  __device__ int x() const { return corner_.x + 2 * lane(); }
  __device__ int y() const { return corner_.y + kStripRows * warp(); }

  __device__ float* pyramid() const { return arguments_.workspace.pyramid; }
  __device__ const float* weights() const { return HoldsAll ? weights_ : arguments_.weights; }
  __device__ bool is_first_octave() const { return corner_.octave == plan_.built.begin; }
  __device__ sift::Plane source() const {
    return is_first_octave() ? plan_.source(arguments_.workspace.source)
                             : plan_.level(pyramid(), corner_.octave, 0);
  }
  __device__ sift::Axis axis(int begin, int size) const {
    return make_axis(arguments_.filters, plan_.source_kind(corner_.octave), begin, kSide, size);
  }
  __device__ __half2 rim(int row) const {
    return header_.rims[sift::clamp(row, 0, 2 * kTileWarps - 1)][lane()];
  }

  __device__ Counter finished_tiles(const sift::Octave& octave, int row) const {
    return Counter(arguments_.workspace.finished_tiles[sift::tile_at(octave, row, 0)]);
  }

  // A thread waits for one row of the previous octave's tiles.
  __device__ void wait_for_base() const {
    const sift::Octave& finer = plan_.octaves[corner_.octave - 1];
    // Past the bottom edge, mirroring turns the trail upwards.
    const int reach = max(down_.filters->lead, down_.filters->trail) + kStripRows + 1;
    const sift::Range rows =
        sift::Range{corner_.y, corner_.y + rows_}.widened(reach, octave_.height);
    const int row = (2 * rows.begin / kSide + threadIdx.x) * kSide;
    if (row < 2 * rows.end) {
      while (finished_tiles(finer, row).load(cuda::memory_order_acquire) < finer.tiles_across()) {
      }
    }
    __syncthreads();
  }

  // After a barrier that follows the base's stores. The last warp has the least to do next.
  __device__ void announce_base() const {
    if (threadIdx.x == kTileThreads - 1) {
      finished_tiles(octave_, corner_.y).fetch_add(1, cuda::memory_order_release);
    }
  }

  __device__ void filter_rows(const LevelSteps& steps) const {
    if (HoldsAll) return filter_band(steps, input_ + steps.first_quad, steps.pairs, filtered_);
    const int first = steps.first_quad / input_pitch_;
    const int most = arguments_.memory.input / input_pitch_;
    for (int done = 0; done < steps.pairs; done += most) {
      const int pairs = min(most, steps.pairs - done);
      __syncthreads();
      load_input(source(), across_, down_, {first + done, first + done + pairs}, input_);
      sync_with_loads();
      filter_band(steps, input_ + steps.first_quad % input_pitch_, pairs,
                  filtered_ + done * kFilteredPitch);
    }
  }

  // A thread makes a strip along one pair of rows. Consecutive lanes take consecutive pairs.
  __device__ void filter_band(const LevelSteps& steps, const Quad* input, int pairs,
                              Quad* output) const {
    for (int task = threadIdx.x; task < pairs * (kSide / kStripRows); task += kTileThreads) {
      const int strip = small_quotient(task, pairs);
      const int pair = task - strip * pairs;
      Quad* quads = output + pair * kFilteredPitch + strip * (kStripRows / 2);
      const Strip sums = filter_strip(doubles_rows_, input + pair * input_pitch_, 1, strip,
                                      weights() + steps.row_weights, steps.row_taps);
#pragma unroll
      for (int i = 0; i < kStripRows; i += 2) {
        quads[i / 2] = {sums.at[i].x, sums.at[i + 1].x, sums.at[i].y, sums.at[i + 1].y};
      }
    }
  }

  __device__ void store(const Strip& blurred, float* output) const {
#pragma unroll
    for (const float2 pixels : blurred.at) {
      *reinterpret_cast<float2*>(output) = pixels;
      output += octave_.pitch;
    }
  }

  __device__ void store_base(const Strip& blurred) const {
    if (corner_.octave + 1 == plan_.octave_count) return;
    const sift::Plane base = plan_.level(pyramid(), corner_.octave + 1, 0);
    if (x() / 2 >= base.pitch || y() / 2 >= base.height) return;
    float* output = base.row(y() / 2) + x() / 2;
#pragma unroll
    for (int i = 0; i < kStripRows; i += 2, output += base.pitch) *output = blurred.at[i].x;
  }

  // Also clears the same sites in the other bitmap.
  __device__ void mark(std::uint16_t candidates, int layer) const {
    const std::size_t index =
        std::size_t{kTileThreads} * (number_ * plan_.options.layers + layer - 1) + threadIdx.x;
    reinterpret_cast<std::uint16_t*>(arguments_.workspace.candidates)[index] = candidates;
    reinterpret_cast<std::uint16_t*>(arguments_.workspace.settled)[index] = 0;
  }

  const PyramidArguments& arguments_;
  const sift::Plan& plan_;
  const int number_;
  const sift::Site corner_;
  const sift::Octave& octave_;
  const int rows_;  // Whole strips that reach into the image.
  const sift::Axis across_;
  const sift::Axis down_;
  const bool doubles_rows_;
  const bool doubles_columns_;
  const int input_pitch_;
  TileHeader& header_;
  Quad* const filtered_;
  Quad* const input_;
  float* const weights_;
};

}  // namespace cudasift::gpu
