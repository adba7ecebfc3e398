#pragma once

#include <cstddef>

#include <cudasift/export.hpp>

namespace cudasift {

/// Which features survive a cap. Ties go to the smaller y, then x, size and angle.
enum class Keep { strongest, largest };

struct CUDASIFT_API Options {
  /// Layers an octave, 1 to 16: OpenCV's `nOctaveLayers`.
  int layers = 3;
  /// Weaker extrema are dropped; 0 to 1. OpenCV's `contrastThreshold`.
  float contrast_threshold = 0.04F;
  /// The largest ratio of principal curvatures, above 0. OpenCV's `edgeThreshold`.
  float edge_threshold = 10;
  /// The blur of each octave's first level. At least 0.5, and such that the blur of its last
  /// level, sigma * 2^(1 + 2 / layers), is at most 16: up to 5 with three layers.
  float sigma = 1.6F;
  /// Keep exactly this many where there are more; 0 keeps all.
  int max_features = 0;
  Keep keep = Keep::strongest;
  /// Start from the image at twice its size, as OpenCV does.
  bool double_image = true;
  /// One feature an extremum, with angle 0.
  bool upright = false;
  /// RootSIFT descriptors: 512 * sqrt(v / sum(v)).
  bool root_sift = false;
  /// The most bytes of workspace on a device; 0 takes half of what is free there. It never changes
  /// a result.
  std::size_t memory_limit = 0;

  // These match better than OpenCV's features, and cost time: docs/quality.md.

  /// Each descriptor is the sum of those of several window sizes.
  bool pooling = false;
  /// Each window is stretched to fit what it shows, which undoes a slant. See Shape.
  bool affine_shapes = false;
  /// Also finds the features of the image as seen from many steep angles.
  bool tilts = false;

  /// Of the features that share their nearest pixel, only the one that a cap would prefer is kept,
  /// as learned matchers expect.
  bool one_per_pixel = false;

  constexpr bool gives_shapes() const { return affine_shapes || tilts; }

  /// Throws InvalidArgument for a value out of range.
  void validate() const;
};

}  // namespace cudasift
