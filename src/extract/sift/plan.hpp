#pragma once

// Everything that follows from the options and the image's size. A plan is plain data, passed to
// kernels by value.

#include <cstddef>
#include <cstdint>

#include <cudasift/options.hpp>

#include "base/range.hpp"
#include "extract/sift/filters.hpp"

namespace cudasift::sift {

/// Enough for the largest image allowed, doubled.
inline constexpr int kMaxOctaves = 13;
/// Extrema lie at least this far inside their octave.
inline constexpr int kBorder = 5;
/// Rows start on a multiple of this many floats.
inline constexpr int kRowAlignment = 32;
/// Octaves are divided into square tiles with this side.
inline constexpr int kTileSide = 64;
/// A level has room for a multiple of this many rows.
inline constexpr int kRowsAtOnce = 16;

/// A float image. In a stripe only some of its rows exist, and `data` is where row 0 would be.
struct Plane {
  float* data;
  int width;
  int height;
  int pitch;  ///< In floats.

  CUDASIFT_HD float* row(int y) const { return data + static_cast<std::ptrdiff_t>(y) * pitch; }
};

/// Some of an octave's levels.
struct LevelSet {
  unsigned bits;

  CUDASIFT_HD bool contains(int level) const { return (bits >> level & 1) != 0; }
  /// How many of them come before `level`.
  CUDASIFT_HD int count_below(int level) const { return count_bits(bits & ((1U << level) - 1)); }
  LevelSet complement() const { return {~bits}; }
};

struct Octave {
  int width;
  int height;
  int pitch;
  Range rows;                   ///< The rows that are stored: all, or those of a stripe.
  int first_tile;               ///< Tiles are numbered row by row, through all built octaves.
  std::ptrdiff_t offset;        ///< Floats from the pyramid's start to row 0 of the first level.
  std::ptrdiff_t level_stride;  ///< Floats from one stored level to the next.

  CUDASIFT_HD int tiles_across() const { return ceil_div(width, kTileSide); }
};

/// The work on a whole image, or on a part of it. A part keeps the whole's coordinates and tiles,
/// so it computes the same bits.
struct Plan {
  Plan() = default;
  Plan(const Options& extractor_options, int image_width, int image_height);

  /// The part that is this octave and all later ones.
  Plan from(int octave) const;
  /// The part that finds the features in some rows of one octave, and makes the next octave's base
  /// below them. `margin` more rows are built on each side. Both must fall on tile boundaries.
  Plan stripe(int octave, Range rows, int margin) const;
  /// The same work with room for only these levels, and for the bases.
  Plan storing(LevelSet levels) const;

  Options options;
  int width = 0;
  int height = 0;
  int octave_count = 0;
  Octave octaves[kMaxOctaves] = {};
  /// A pixel no further than this from zero is never a candidate.
  float candidate_threshold = 0;

  Range built = {};             ///< The octaves that are built. The next one gets only its base.
  Range owned = {0, kAllRows};  ///< The rows whose features count.
  Range source_rows = {};       ///< The rows of the source that the filters read.
  LevelSet stored = {~0U};      ///< The levels that are kept in memory, bases aside.
  int tile_count = 0;
  std::size_t pyramid_floats = 0;

  bool is_whole() const { return built.size() == octave_count && owned.end == kAllRows; }
  CUDASIFT_HD int levels() const { return options.layers + kExtraLevels; }
  /// OpenCV's number for our octave 0.
  CUDASIFT_HD int first_octave() const { return options.double_image ? -1 : 0; }
  /// Doubling puts pixel 0 of every octave a quarter of a pixel before the image's first.
  CUDASIFT_HD float origin() const { return options.double_image ? -0.25F : 0; }
  /// The side of an octave's pixel, in the image's pixels.
  CUDASIFT_HD float pixel_size(int octave) const {
    return static_cast<float>(1 << octave) * (options.double_image ? 0.5F : 1);
  }
  CUDASIFT_HD Source source_kind(int octave) const {
    if (octave > 0) return Source::base;
    return options.double_image ? Source::doubled_image : Source::image;
  }

  /// What the first built octave is made from: the grey image, or a later octave's base.
  CUDASIFT_HD Plane source(float* data) const {
    Plane plane = source_shape();
    plane.data = data - static_cast<std::ptrdiff_t>(source_rows.begin) * plane.pitch;
    return plane;
  }
  std::size_t source_floats() const;

  /// Level 0 of a later octave is its base, which is always stored.
  CUDASIFT_HD LevelSet stored_in(int octave) const { return {stored.bits | (octave > 0 ? 1 : 0)}; }

  /// A level that is not stored stands for the next one that is.
  CUDASIFT_HD Plane level(float* pyramid, int octave, int index) const {
    const Octave& shape = octaves[octave];
    const int place = stored_in(octave).count_below(index);
    return {pyramid + (shape.offset + place * shape.level_stride), shape.width, shape.height,
            shape.pitch};
  }

  /// The rows of a mask that the owned features may lie on.
  Range mask_rows() const;
  /// The rows of the next octave's base that a stripe answers for.
  Range next_base_rows() const;

 private:
  static constexpr int kAllRows = 1 << 30;

  CUDASIFT_HD Plane source_shape() const {
    const int columns = built.begin == 0 ? width : octaves[built.begin].width;
    const int rows = built.begin == 0 ? height : octaves[built.begin].height;
    return {nullptr, columns, rows, round_up(columns, kRowAlignment)};
  }
  void lay_out();
};

inline bool have_one_size(const Plan& a, const Plan& b) {
  return a.width == b.width && a.height == b.height;
}

/// The features a pixel that a reservation has room for, unless the caller says otherwise.
inline constexpr double kDefaultDensity = 0.05;

/// Room for this many features a pixel of the image, on the plan's share of it.
int capacity_for(const Plan& plan, double density = kDefaultDensity);

}  // namespace cudasift::sift
