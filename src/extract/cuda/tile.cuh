#pragma once

// A block's work on one tile of the pyramid. It loads the pixels behind the tile once. Each warp
// then makes the levels of one strip in its registers, where the search for candidates finds them.

#include <cuda_pipeline_primitives.h>

#include <algorithm>
#include <cuda/atomic>

#include "extract/cuda/candidates.cuh"
#include "extract/cuda/tile_input.cuh"
#include "extract/cuda/tile_schedule.hpp"

namespace cudasift::gpu {

/// Shared memory holds the rims, the tables of the two axes, and the input. Axes with the same
/// filters share a table.
inline std::size_t tile_bytes(const TileFilters& filters, sift::FilterKind across,
                              sift::FilterKind down) {
  const int entries =
      filters.tables[across].size + (down == across ? 0 : filters.tables[down].size);
  return sizeof(Rims) + sizeof(TableEntry) * entries +
         sizeof(__half) * filters.sets[down].inputs(sift::kTileSide) *
             SplitImage::pitch_for(filters.sets[across].inputs(sift::kTileSide));
}

/// Where a tile does not fit, its tables stay in global memory and its input comes in slices of
/// this many columns, again for each level.
inline constexpr int kSliceWidth = kSliceBlocks * kBlock;

inline std::size_t sliced_tile_bytes(const sift::FilterSet& down) {
  return sizeof(Rims) +
         sizeof(__half) * down.inputs(sift::kTileSide) * SplitImage::pitch_for(kSliceWidth);
}

struct PyramidArguments {
  TileSchedule schedule;
  float* source;  // The arrays, as in DeviceArrays.
  float* pyramid;
  std::uint32_t* candidates;
  std::uint32_t* settled;
  int* base_progress;
  int* next_task;
  const int* condition;
};

template <bool Sliced>
class Tile {
 public:
  __device__ Tile(const sift::Plan& plan, const PyramidArguments& arguments,
                  const TileFilters& filters, const TableEntry* entries, const TileTask& task,
                  Rims* shared)
      : arguments_(arguments),
        plan_(plan),
        filters_(filters),
        entries_(entries),
        task_(task),
        corner_(sift::tile_corner(plan_, task.tile)),
        octave_(plan_.octaves[corner_.octave]),
        rims_(*shared) {
    const sift::Source kind = plan_.source_kind(corner_.octave);
    source_.plane = corner_.octave == plan_.built.begin ? plan_.source(arguments.source)
                                                        : plan_.level(pyramid(), corner_.octave, 0);
    const sift::FilterSets& sets = filters.sets;
    source_.across = make_axis(sets, kind, corner_.x, kSide, source_.plane.width);
    source_.down = make_axis(sets, kind, corner_.y, kSide, source_.plane.height);
    const sift::FilterSet& across = sets[source_.across.filters];
    const sift::FilterSet& down = sets[source_.down.filters];
    source_.rows = down.inputs(kSide - kBlock * blocks_outside(corner_.y, octave_.height));
    const int scale = kind == sift::Source::doubled_image ? 2 : 1;
    source_.centre_x = min(corner_.x + kSide / 2, octave_.width - 1) / scale;
    source_.centre_y = min(corner_.y + kSide / 2, octave_.height - 1) / scale;
    source_.across.origin += task.blocks.begin * kBlock;
    blocks_left_out_ =
        task.blocks.size() == 1 ? kBlocksPerTile - 1 : blocks_outside(corner_.x, octave_.width);

    TableEntry* next = reinterpret_cast<TableEntry*>(shared + 1);
    strip_.across = strip_.down = open_table(source_.across.filters, next);
    if (source_.down.filters != source_.across.filters) {
      strip_.down = open_table(source_.down.filters, next);
    }
    input_ = {reinterpret_cast<__half*>(next),
              Sliced ? kSliceWidth : across.inputs(kSide - kBlock * blocks_left_out_)};
    const int lane = threadIdx.x % kWarpSize;
    const int row = threadIdx.x / kWarpSize * block_step(down.doubling) + lane % kBlock;
    strip_.pixels = input_.data + row * input_.pitch() + lane / kBlock * kMatrixSide;
    strip_.width = input_.width;
    strip_.doubles_across = across.doubling;
  }

  __device__ void build() {
    follow_previous_kernel();
    admit_next_kernel();
    if (corner_.octave > plan_.built.begin) wait_for_base();
    if (!Sliced) source_.load(0, input_);
    offset_ = source_.offset();
    __pipeline_commit();
    __pipeline_wait_prior(0);
    __syncthreads();

    const int layers = plan_.options.layers;
    if (task_.makes_levels && corner_.octave > 0 && corner_.octave == plan_.built.begin)
      copy_source();

    const __half2 threshold = __float2half2_rn(plan_.candidate_threshold);
    const int first_stored = corner_.octave == 0 ? 0 : 1;
    float* output = plan_.level(pyramid(), corner_.octave, first_stored).row(y()) + x();
    Patches previous{};
    CandidateSearch search;
#pragma unroll 1
    for (int level = task_.makes_levels ? 0 : layers; level < plan_.levels(); ++level) {
      // Without the coarsest level the last difference is 0, which rules out no candidate.
      const Patches blurred = level < filters_.levels ? filter(level) : previous;
      if (task_.makes_base && level == layers) publish_base(blurred);
      if (!task_.makes_levels) return;
      if (level >= first_stored && plan_.stored.contains(level)) {
        store(blurred, output);
        output += octave_.level_stride;
      }
      const Differences coarser(blurred, previous);
      previous = blurred;
      if (level >= sift::kExtraLevels) mark(search.candidates(coarser, rims_), level - 2);
      search.advance(coarser, level >= 2 && level <= layers + 1, threshold);
    }
  }

 private:
  static constexpr int kSide = sift::kTileSide;
  using Counter = cuda::atomic_ref<int, cuda::thread_scope_device>;

  __device__ static int blocks_outside(int begin, int size) {
    return max(begin + kSide - size, 0) / kBlock;
  }

  // The column and the row where the thread's first patch begins.
  __device__ int x() const { return corner_.x + threadIdx.x % kWarpSize / 4 * kPatchColumns; }
  __device__ int y() const { return top() + threadIdx.x % 4 * kPatchRows; }
  // A strip below the image filters stale rows and keeps nothing, which is cheaper than a branch.
  __device__ int top() const { return corner_.y + threadIdx.x / kWarpSize * kBlock; }
  __device__ float* pyramid() const { return arguments_.pyramid; }

  // Starts to copy a table of weights to `next` in shared memory, and moves `next` past it.
  __device__ Weights open_table(sift::FilterKind kind, TableEntry*& next) const {
    const FilterTable& table = filters_.tables[kind];
    const TableEntry* entries = entries_ + table.first;
    if (!Sliced) {
#pragma unroll 1
      for (int i = 2 * threadIdx.x; i < table.size; i += 2 * kTileThreads) {
        __pipeline_memcpy_async(next + i, entries + i, 2 * sizeof(TableEntry));
      }
      entries = next;
      next += table.size;
    }
    return {entries, table, kind == sift::kDoubling};
  }

  __device__ Patches filter(int level) const {
    LevelBands bands = filters_.tables[source_.across.filters].levels[level];
    bands.down = filters_.tables[source_.down.filters].levels[level].down;
    StripFilter strip;
    const int width = kBlock * (bands.across.blocks - blocks_left_out_);
    int done = 0;
#pragma unroll 1
    do {
      const int column = bands.across.first + done;
      if (Sliced) {
        __syncthreads();
        source_.load(column, input_);
        __syncthreads();
      }
      strip.add(strip_, bands, Sliced ? 0 : column, (width - done) / kBlock,
                bands.across.entry + done);
      done += kSliceWidth;
    } while (done < width);
    return strip.plus(offset_);
  }

  // Rows are written up to their pitch, so that later vector loads meet only finite values. They
  // stream through the cache, which is better spent on the tiles' input.
  __device__ void store(const Patches& patches, float* output) const {
    if (top() >= octave_.height) return;
    const bool is_wide = corner_.x + kSide <= octave_.pitch;
#pragma unroll
    for (int row = 0; row < kPatchRows; ++row, output += octave_.pitch) {
#pragma unroll
      for (int block = 0; block < kBlocksPerTile; ++block) {
        if (block * kBlock >= sift::kRowAlignment && !is_wide) break;
        const float* pixels = patches.at[block][row];
        __stcs(reinterpret_cast<float2*>(output + block * kBlock), {pixels[0], pixels[1]});
      }
    }
  }

  // A later octave's level 0 is its base, bit for bit. In a stripe the base arrives as the source,
  // and is copied from there.
  __device__ void copy_source() const {
    const sift::Plane level = plan_.level(pyramid(), corner_.octave, 0);
    const int column = corner_.x + threadIdx.x % kSide;
    if (column >= level.pitch) return;
#pragma unroll 1
    for (int row = corner_.y + threadIdx.x / kSide; row < min(corner_.y + kSide, level.height);
         row += kTileThreads / kSide) {
      level.row(row)[column] = source_.plane.row(row)[min(column, level.width - 1)];
    }
  }

  // Writes this thread's word of the candidates' bitmap, and clears the settled sites' for the fit.
  __device__ void mark(std::uint32_t candidates, int layer) const {
    const std::size_t index =
        std::size_t{kTileThreads} * (task_.tile * plan_.options.layers + layer - 1) + threadIdx.x;
    arguments_.candidates[index] = top() < octave_.height ? candidates : 0;
    arguments_.settled[index] = 0;
  }

  __device__ Counter finished_blocks(const sift::Octave& octave, int row) const {
    return Counter(arguments_.base_progress[sift::tile_at(octave, row, 0)]);
  }

  // Writes every other pixel to the next octave's level 0, and tells the tiles that wait for it.
  __device__ void publish_base(const Patches& patches) const {
    const sift::Plane base = plan_.level(pyramid(), corner_.octave + 1, 0);
    if (corner_.x / 2 < base.pitch && top() / 2 < base.height) {
      float* output = base.row(y() / 2) + (x() + task_.blocks.begin * kBlock) / 2;
#pragma unroll
      for (int row = 0; row < kPatchRows; row += 2, output += base.pitch) {
#pragma unroll
        for (int block = 0; block < kBlocksPerTile; ++block) {
          if (block < task_.blocks.size()) output[block * kBlock / 2] = patches.at[block][row][0];
        }
      }
    }
    __syncthreads();
    if (threadIdx.x == 0) {
      finished_blocks(octave_, corner_.y)
          .fetch_add(task_.blocks.size(), cuda::memory_order_release);
    }
  }

  // Waits until the previous octave has written the rows that this tile reads. Each thread watches
  // one row of that octave's tiles.
  __device__ void wait_for_base() const {
    const sift::Octave& finer = plan_.octaves[corner_.octave - 1];
    const int end = source_.down.origin + source_.rows;
    // Mirroring at an edge may reach further than the rows on the other side do.
    const int first = max(min(source_.down.origin, 2 * octave_.height - 1 - end), 0);
    const int last = min(max(end, 1 - source_.down.origin), octave_.height) - 1;
    const int row = (2 * first / kSide + threadIdx.x) * kSide;
    if (row <= 2 * last) {
      const int blocks = finer.tiles_across() * kBlocksPerTile;
      while (finished_blocks(finer, row).load(cuda::memory_order_acquire) < blocks) {
      }
    }
    __syncthreads();
  }

  const PyramidArguments& arguments_;
  const sift::Plan& plan_;
  const TileFilters& filters_;
  const TableEntry* entries_;
  const TileTask task_;
  const sift::Site corner_;
  const sift::Octave& octave_;
  Rims& rims_;
  TileSource source_;
  float offset_;
  SplitImage input_;
  StripInput strip_;
  // How many of the strip's blocks are skipped, as they lie past the image's right edge or belong
  // to another task.
  int blocks_left_out_;
};

}  // namespace cudasift::gpu
