#pragma once

#include <cstddef>
#include <cstdint>

#include "sift/extremum.hpp"

namespace cudasift::gpu {

// Lists keep a fixed order without a sort: one kernel counts what each part of a list yields, and
// the next places a part after the sum of those before it.

/// The sites in one part of a bitmap.
inline constexpr int kSitesPerPart = 1 << 16;
/// The extrema in one part of their list.
inline constexpr int kExtremaPerPart = 512;

struct OrientedExtremum {
  sift::Extremum extremum;  ///< With its first angle.
  int angle_count;
  int second_angle;  ///< Where the rest start in `Workspace::more_angles`.
};

struct Totals {
  int extrema;  ///< May exceed the capacity.
  int more_angles;
  FeatureCounts features;
  unsigned draws;  ///< Hands out the keypoints to describe.
};

/// The arrays of one call. With null memory it only measures.
struct Workspace {
  Workspace(const sift::Plan& plan, int feature_capacity, void* memory);

  /// The keypoints, once they have been listed.
  FeaturesView listed() const { return {keypoints, nullptr, &totals->features, capacity}; }

  int capacity;  ///< Of each list.
  std::size_t bytes;

  void* staged_image;  ///< Shares the pyramid's memory.
  float* source;
  float* pyramid;
  std::uint32_t* candidates;  ///< One bit a site, by sift::site_number.
  std::uint32_t* settled;     ///< Likewise.

  // Every call first zeroes `counter_words` words from here on.
  Totals* totals;
  int* finished_blocks;  ///< Of columns, in each row of tiles, at its first tile's number.
  int* settled_in_part;  ///< For each part of `settled`.
  int* surplus_in_part;  ///< For each part of `extrema`: its angles less its extrema.
  int counter_words;

  // These share the source's memory, which the pyramid has finished with.
  std::uint8_t* staged_mask;
  OrientedExtremum* extrema;
  float* more_angles;
  Keypoint* keypoints;
  std::uint32_t* rank_words;  ///< The first word of each keypoint's Rank.
};

CUDASIFT_HD int bitmap_parts(const sift::Plan& plan) {
  return static_cast<int>(ceil_div<std::int64_t>(sift::site_count(plan), kSitesPerPart));
}

}  // namespace cudasift::gpu
