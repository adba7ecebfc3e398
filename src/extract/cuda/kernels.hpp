#pragma once

// The extractor's kernels, in the order that they run. No launch depends on a result: kernels read
// their counts on the device. Each `load_` function readies its kernels on the current device.

#include <climits>
#include <span>
#include <vector>

#include "extract/cuda/arrays.hpp"
#include "extract/cuda/filter_tables.hpp"
#include "extract/cuda/patch_filters.hpp"
#include "extract/cuda/view_arrays.hpp"
#include "runtime/cuda/checks.hpp"

namespace cudasift::gpu {

// One launch takes its images' plans and addresses as parameters. So nothing is copied beside it,
// and a captured graph holds them. Before CUDA 12.1, parameters had room for only 4 KB.
inline constexpr int kMostImages = CUDART_VERSION >= 12010 ? 64 : 8;
inline constexpr int kMostSizes = CUDART_VERSION >= 12010 ? 24 : 1;

/// What launches depend on besides the plan.
struct Card {
  int multiprocessors;
  int shared_bytes;  ///< The most that a block may take.
  bool can_chain;    ///< Whether a kernel may start early, and wait for the one before it.
};

/// One image's part in the launches. Its views are of memory that the device can read.
struct ImageWork {
  sift::Plan plan;
  DeviceArrays arrays;
  ImageView image{};   ///< At least the plan's source rows.
  ImageView probed{};  ///< All rows, if the levels are to be found on the device; else empty.
  Levels levels{};     ///< Otherwise.
  MaskView mask{};
  FeaturesView output{nullptr, nullptr, nullptr, INT_MAX};
  /// Given keypoints may name levels that the pyramid does not store. A second pass builds those in
  /// the place of the others, and describes the keypoints that the first has skipped.
  bool is_second_pass = false;
  FeaturesView view_rows{};  ///< With tilts: the results of all views, back to back.

  /// Unless this is null, the kernels do nothing where it points to 0.
  const int* condition() const { return is_second_pass ? arrays.has_skipped : nullptr; }
};

/// The images that share each launch. Those of one size are neighbours.
struct Work {
  Card card;
  cudaStream_t stream;
  std::vector<ImageWork> images;

  const Options& options() const { return images[0].plan.options; }
};

/// Finds black and white where needed, writes the source planes, and zeroes the counters.
void convert(const Work& work);
void load_convert();

/// Writes the levels and marks the candidates. `entries` are the filters', on the device.
void build_pyramid(const Work& work, const TileFilters& filters, const TableEntry* entries);
/// Also finds out what the card and this build's code for it can do.
Card load_pyramid(int device);

/// Fits the candidates and lists the extrema. `matrices` are those of PatchFilters, on the device.
void find_extrema(const Work& work, const PatchMatrix* matrices);
void load_extrema();

/// Gives each extremum its angles.
void orient(const Work& work);
void load_orient(const Options& options);

/// Lists a keypoint for each angle.
void list_keypoints(const Work& work);
/// For `one_per_pixel`: drops the others from the list.
void thin_keypoints(const Work& work);
void load_thinning();
/// Keeps the best that each image's cap and output have room for.
void select_keypoints(const Work& work);
void load_keypoints();

/// Describes each image's listed keypoints into its output, and copies them and their counts there.
/// Whatever is null in an output is left out.
void describe(const Work& work);
struct DescribeInput {
  FeaturesView features;
  int first = 0;      ///< The row that goes to the output's row 0.
  int described = 0;  ///< So many rows have their descriptors, which are only copied.
};
/// The same for a lone image and any keypoints, as far as `output` has room. It skips those whose
/// level is not stored.
void describe(const Work& work, const DescribeInput& input, const FeaturesView& output);
void load_describe(const Options& options);

// An image with tilts has these around the kernels above, which take its views as a batch.

/// Makes views from a lone image's source plane.
void make_views(const Work& work, std::span<const PlacedView> views);
/// Takes the views' features back to the image, and lists them all as its keypoints.
void list_views(const Work& work, std::span<const PlacedView> views);
/// What `describe` does for such a list: copies each row from its view's result.
void gather_views(const Work& work, int first, const FeaturesView& output);
void load_views();

}  // namespace cudasift::gpu
