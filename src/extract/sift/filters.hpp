#pragma once

// Doubling and a chain of blurs are linear, so each level of an octave is one separable filter of
// the octave's source. No level waits for another, and the doubled image never exists.

#include <array>
#include <cstdlib>
#include <vector>

#include <cudasift/options.hpp>

#include "base/fast_math.hpp"

namespace cudasift::sift {

inline constexpr int kMaxLayers = 16;
/// An octave has this many Gaussian levels more than layers.
inline constexpr int kExtraLevels = 3;
inline constexpr int kMaxLevels = kMaxLayers + kExtraLevels;
/// Filters are padded with zeros to a multiple of this many taps.
inline constexpr int kTapStep = 4;

/// With w = weights + offset, a plain filter is
///     out[i] = sum over t < taps of w[t] * in[i - lead + t],
/// and a doubling one has two phases:
///     out[2i + p] = sum over t < taps of w[p * taps + t] * in[i - lead + t + p].
/// `lead` is even.
struct Filter {
  int lead;
  int taps;
  int offset;
};

/// The filters from one kind of source to each level.
struct FilterSet {
  Filter levels[kMaxLevels];
  bool doubling;
  int lead;    ///< The longest lead.
  int trail;   ///< The most taps beyond the lead; even.
  int radius;  ///< How far the widest level reaches, in output pixels.

  /// The inputs behind `outputs` outputs, which must be a multiple of 4.
  CUDASIFT_HD int inputs(int outputs) const {
    return lead + (doubling ? outputs / 2 : outputs) + trail;
  }
};

enum FilterKind {
  kDoubling,  ///< First octave, from the image.
  kFirst,     ///< First octave, from the image at the octave's own resolution.
  kLater,     ///< Other octaves, from their level 0.
  kFilterKinds
};

using FilterSets = std::array<FilterSet, kFilterKinds>;

struct FilterBank {
  /// Has the filters of the first `levels` levels.
  FilterBank(const Options& options, int levels);

  FilterSets sets{};
  std::vector<float> weights;
};

/// The blur of an octave's last level over that of its first.
inline float last_level_ratio(int layers) { return std::exp2(1 + 2 / static_cast<float>(layers)); }

/// Reflects an index into [0, size) without repeating the edge: -1 becomes 1.
CUDASIFT_HD int mirror(int index, int size) {
  const int period = greater(2 * (size - 1), 1);
  do {
    index = lesser(std::abs(index), period - std::abs(index));
  } while (index < 0);
  return index;
}

/// How a tile reads its source along one axis.
///
/// OpenCV mirrors the doubled image, which no extension of the source reproduces. So within reach
/// of an edge, a tile doubles its input itself and applies the plain filters.
struct Axis {
  FilterKind filters;
  int origin;      ///< The index of the tile's first input.
  int size;        ///< The source's length.
  bool upsamples;  ///< Inputs are samples of the doubled source.

  /// An input is 3/4 of source pixel `near` and 1/4 of `far`, which may be the same one.
  struct Pixels {
    int near;
    int far;
  };

  CUDASIFT_HD Pixels pixels(int input) const {
    const int index = mirror(origin + input, upsamples ? 2 * size : size);
    if (!upsamples) return {index, index};
    return {index / 2, clamp(index / 2 + (index % 2 == 0 ? -1 : 1), 0, size - 1)};
  }

  /// Whether the first `inputs` inputs are plain source pixels, from `origin` on.
  CUDASIFT_HD bool is_direct(int inputs) const {
    return !upsamples && origin >= 0 && origin + inputs <= size;
  }
};

enum class Source { doubled_image, image, base };

/// The axis of a tile with outputs [begin, begin + length), over a source of `size` pixels.
CUDASIFT_HD Axis make_axis(const FilterSets& sets, Source source, int begin, int length, int size) {
  const bool doubled = source == Source::doubled_image;
  const int radius = sets[kFirst].radius;
  if (doubled && begin > radius && begin + length + radius < 2 * size) {
    return {kDoubling, begin / 2 - sets[kDoubling].lead, size, false};
  }
  const FilterKind plain = source == Source::base ? kLater : kFirst;
  return {plain, begin - sets[plain].lead, size, doubled};
}

CUDASIFT_HD float interpolate(float near, float far) { return near + 0.25F * (far - near); }

}  // namespace cudasift::sift
