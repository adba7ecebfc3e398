#pragma once

// The extractor's kernels, in the order that they run. No launch depends on a result: kernels read
// their counts on the device. Each `load_` function readies its kernels on the current device.

#include "extract/cuda/arrays.hpp"
#include "extract/cuda/filter_tables.hpp"
#include "runtime/cuda/checks.hpp"

namespace cudasift::gpu {

/// What launches depend on besides the plan.
struct Card {
  int multiprocessors;
  int shared_bytes;  ///< The most that a block may take.
  bool can_chain;    ///< Whether a kernel may start early, and wait for the one before it.
};

/// What all launches for one job share.
struct ImageWork {
  Card card;
  const sift::Plan& plan;
  DeviceArrays arrays;
  cudaStream_t stream;
};

/// Finds black and white from the whole image, and returns where on the device they will be.
const Levels* find_levels(const ImageWork& work, const ImageView& image);
/// Writes the source plane and zeroes the counters. `given` holds where `found` is null.
void convert(const ImageWork& work, const ImageView& image, Levels given, const Levels* found);
void load_convert();

/// Writes the levels and marks the candidates. `entries` are the filters', on the device.
void build_pyramid(const ImageWork& work, const TileFilters& filters, const TableEntry* entries);
/// Also finds out what the card and this build's code for it can do.
Card load_pyramid(int device);

/// Fits the candidates and lists the extrema.
void find_extrema(const ImageWork& work, const MaskView& mask);
void load_extrema();

/// Gives each extremum its angles.
void orient(const ImageWork& work);
void load_orient();

/// Lists a keypoint for each angle, and keeps the best that an output of `output_rows` can hold.
void list_keypoints(const ImageWork& work, int output_rows);
void load_keypoints();

/// Describes the keypoints of `input` from row `first` on, as far as `output` has room. Copies
/// them and their counts too. Whatever is null in `output` is left out.
void describe(const ImageWork& work, const FeaturesView& input, int first,
              const FeaturesView& output);
void load_describe();

}  // namespace cudasift::gpu
