#pragma once

// Everything that follows from the options and the image's size. A plan is plain data, passed to
// kernels by value.

#include <cstddef>
#include <cstdint>

#include <cudasift/options.hpp>

#include "sift/filters.hpp"

namespace cudasift::sift {

/// Enough for the largest image allowed, doubled.
inline constexpr int kMaxOctaves = 13;
/// Extrema lie at least this far inside their octave.
inline constexpr int kBorder = 5;
/// Rows start on a multiple of this many floats.
inline constexpr int kRowAlignment = 32;

/// A float image.
struct Plane {
  float* data;
  int width;
  int height;
  int pitch;  ///< In floats.

  CUDASIFT_HD float* row(int y) const { return data + static_cast<std::ptrdiff_t>(y) * pitch; }
};

struct Octave {
  int width;
  int height;
  int pitch;
  std::ptrdiff_t offset;        ///< Of level 0, in floats from the pyramid's start.
  std::ptrdiff_t level_stride;  ///< In floats.
};

/// A pixel of a difference of Gaussians: level `layer + 1` minus level `layer`.
struct Site {
  int octave;
  int layer;
  int y;
  int x;
};

struct Plan {
  Plan(const Options& extractor_options, int image_width, int image_height);

  Options options;
  int width;
  int height;
  int octave_count = 0;
  Octave octaves[kMaxOctaves] = {};
  std::size_t pyramid_floats = 0;
  /// A pixel no further than this from zero is never a candidate.
  float candidate_threshold;

  CUDASIFT_HD int levels() const { return options.layers + kExtraLevels; }
  /// OpenCV's number for our octave 0.
  CUDASIFT_HD int first_octave() const { return options.double_image ? -1 : 0; }
  /// Doubling puts pixel 0 of every octave a quarter of a pixel before the image's first.
  CUDASIFT_HD float origin() const { return options.double_image ? -0.25F : 0; }
  /// The side of an octave's pixel, in the image's pixels.
  CUDASIFT_HD float pixel_size(int octave) const {
    return static_cast<float>(1 << octave) * (options.double_image ? 0.5F : 1);
  }
  CUDASIFT_HD Source source(int octave) const {
    if (octave > 0) return Source::base;
    return options.double_image ? Source::doubled_image : Source::image;
  }

  /// The image as grey floats.
  CUDASIFT_HD Plane grey(float* data) const {
    return {data, width, height, round_up(width, kRowAlignment)};
  }
  std::size_t grey_floats() const { return std::size_t{1} * grey(nullptr).pitch * height; }

  CUDASIFT_HD Plane level(float* pyramid, int octave, int index) const {
    const Octave& shape = octaves[octave];
    return {pyramid + shape.offset + index * shape.level_stride, shape.width, shape.height,
            shape.pitch};
  }
};

/// The features that a reservation has room for, unless the caller says otherwise.
int default_capacity(int width, int height);

}  // namespace cudasift::sift
