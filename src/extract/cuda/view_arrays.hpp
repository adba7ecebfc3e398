#pragma once

// Where an image with tilts keeps its views and their results in the workspace.

#include <vector>

#include "extract/cuda/arrays.hpp"
#include "extract/sift/tilts.hpp"

namespace cudasift::gpu {

struct PlacedView {
  sift::View view;
  sift::ViewPixels pixels;
  int first_row;  ///< Of its result, in ViewArrays::rows.
};

/// Lays them out in `memory` or, if that is null, only measures them.
struct ViewArrays {
  /// `stored` are the levels that a view's pyramid keeps.
  ViewArrays(const sift::Plan& plan, sift::LongSide side, sift::LevelSet stored, int capacity,
             void* memory);

  /// The part of `rows` that one view's extraction writes.
  FeaturesView output_of(int view) const;

  std::vector<PlacedView> views;
  FeaturesView rows;  ///< The results of all views, back to back, with one count for each.
  /// The image's keypoints. Until they are gathered, `octave` holds each one's place in `rows`.
  KeypointList merged;
  /// The workspaces of as many views as fit, by turns. At first the image is turned to grey there.
  void* rooms;
  std::size_t room_bytes;
  std::size_t bytes;
};

}  // namespace cudasift::gpu
