#pragma once

// The arrays that the extractor's kernels pass to each other, and where they lie in the workspace.
//
// Lists keep a fixed order without a sort: one kernel counts what each part of a list yields, and
// the next places a part after the sum of those before it.

#include <cstddef>
#include <cstdint>

#include <cudasift/image.hpp>

#include "extract/sift/extremum.hpp"

namespace cudasift::gpu {

/// The sites in one part of a bitmap.
inline constexpr int kSitesPerPart = 1 << 16;
/// The extrema in one part of their list.
inline constexpr int kExtremaPerPart = 512;

/// The sites where a fit has settled.
struct SettledSites {
  std::uint32_t* bits;  ///< One a site, by sift::site_number.
  int* count_in_part;
};

struct OrientedExtremum {
  sift::Extremum extremum;  ///< With its first angle.
  int angle_count;
  int second_angle;  ///< Where its other angles start in `FurtherAngles::angles`.
};

struct ExtremumList {
  OrientedExtremum* rows;
  int* count;  ///< Exceeds the capacity after an overflow.
  int capacity;
};

/// The angles of the extrema that have more than one. It has the capacity of the ExtremumList.
struct FurtherAngles {
  float* angles;
  int* count;
  int* surplus_in_part;  ///< For each part of the ExtremumList: its angles less its extrema.
};

/// It has the capacity of the ExtremumList.
struct KeypointList {
  Keypoint* rows;
  std::uint32_t* rank_words;  ///< The first word of each keypoint's Rank.
  FeatureCounts* counts;
};

/// Lays one job's arrays out in `memory` or, if that is null, only measures them.
struct DeviceArrays {
  DeviceArrays(const sift::Plan& plan, int capacity, void* memory);

  /// The keypoints, once they have been listed.
  FeaturesView listed() const {
    return {keypoints.rows, nullptr, keypoints.counts, extrema.capacity};
  }

  void* staged_image;  ///< The copy of an image from the host.
  Levels* levels;
  float* source;  ///< The image in grey.
  float* pyramid;
  std::uint32_t* candidates;  ///< One bit a site, in the order of candidates.cuh.
  /// How far each row of tiles has got with the next octave's base, in blocks of columns. A row's
  /// entry has the number of its first tile.
  int* base_progress;
  int* next_pyramid_task;
  std::uint8_t* staged_mask;
  SettledSites settled;
  ExtremumList extrema;
  FurtherAngles further_angles;
  KeypointList keypoints;
  unsigned* next_to_describe;
  int* has_skipped;  ///< Whether a given keypoint has named a level that is not stored.

  /// All counters lie side by side, so that the first kernel can zero them in one go.
  int* counters;
  int counter_words;
  std::size_t bytes;
};

CUDASIFT_HD int bitmap_parts(const sift::Plan& plan) {
  return static_cast<int>(ceil_div<std::int64_t>(sift::site_count(plan), kSitesPerPart));
}

}  // namespace cudasift::gpu
