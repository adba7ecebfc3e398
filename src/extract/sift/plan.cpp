#include "extract/sift/plan.hpp"

#include <algorithm>
#include <cmath>

#include "extract/sift/grey.hpp"

namespace cudasift::sift {
namespace {

// OpenCV fits every extremum above half of the contrast that it keeps, rounded down. The weakest of
// those all but never pass, and at a low contrast its threshold of 0 lets in every flat pixel.
float threshold_for_candidates(const Options& options) {
  constexpr float kShare = 0.7F;
  constexpr float kRoundingNoise = 1e-3F;
  const float kept = options.contrast_threshold / static_cast<float>(options.layers) * kWhite;
  return std::max(kShare * kept, kRoundingNoise);
}

// A bound on how far any filter reads, its padding included, in an octave's pixels.
int filter_reach(const Options& options) {
  return static_cast<int>(5 * options.sigma * last_level_ratio(options.layers)) + 48;
}

}  // namespace

Plan::Plan(const Options& extractor_options, int image_width, int image_height)
    : options(extractor_options),
      width(image_width),
      height(image_height),
      candidate_threshold(threshold_for_candidates(options)) {
  int columns = options.double_image ? 2 * width : width;
  int rows = options.double_image ? 2 * height : height;
  do {
    octaves[octave_count++] = {columns, rows, round_up(columns, kRowAlignment), {0, rows}, 0, 0, 0};
    columns /= 2;
    rows /= 2;
  } while (std::min(columns, rows) > 2 * kBorder);
  built = {0, octave_count};
  lay_out();
}

Plan Plan::from(int octave) const {
  Plan part = *this;
  part.built.begin = octave;
  part.lay_out();
  return part;
}

Plan Plan::stripe(int octave, Range rows, int margin) const {
  Plan part = *this;
  part.built = {octave, octave + 1};
  part.owned = rows;
  const Range kept = part.octaves[octave].rows = rows.widened(margin, octaves[octave].height);
  if (octave + 1 < octave_count) part.octaves[octave + 1].rows = {kept.begin / 2, kept.end / 2};
  part.lay_out();
  return part;
}

Plan Plan::storing(LevelSet levels) const {
  Plan lean = *this;
  lean.stored = levels;
  lean.lay_out();
  return lean;
}

void Plan::lay_out() {
  std::ptrdiff_t floats = 0;
  tile_count = 0;
  for (int index = built.begin; index <= built.end && index < octave_count; ++index) {
    Octave& octave = octaves[index];
    octave.first_tile = tile_count;
    octave.offset = floats - std::ptrdiff_t{octave.pitch} * octave.rows.begin;
    octave.level_stride = std::ptrdiff_t{octave.pitch} * round_up(octave.rows.size(), kRowsAtOnce);
    floats +=
        octave.level_stride * (built.contains(index) ? stored_in(index).count_below(levels()) : 1);
    if (built.contains(index)) {
      tile_count += octave.tiles_across() * ceil_div(octave.rows.size(), kTileSide);
    }
  }
  pyramid_floats = floats + kRowAlignment;  // Vector loads may run past the last row.

  const Octave& first = octaves[built.begin];
  source_rows = first.rows.widened(filter_reach(options), first.height);
  if (source_kind(built.begin) == Source::doubled_image) {
    source_rows = {source_rows.begin / 2, ceil_div(source_rows.end, 2)};
  }
}

std::size_t Plan::source_floats() const {
  return std::size_t{1} * source_shape().pitch * source_rows.size();
}

Range Plan::mask_rows() const {
  if (owned.end == kAllRows) return {0, height};
  const double pixel = pixel_size(built.begin);
  const Range rows{static_cast<int>(owned.begin * pixel), static_cast<int>(owned.end * pixel)};
  return rows.widened(static_cast<int>(pixel) + 1, height);
}

Range Plan::next_base_rows() const {
  return {owned.begin / 2, std::min(owned.end / 2, octaves[built.end].height)};
}

int capacity_for(const Plan& plan, double density) {
  constexpr double kLeast = 256;
  const Octave& first = plan.octaves[plan.built.begin];
  const double rows = std::min(plan.owned.size(), first.height);
  const double pixels = first.width * rows * plan.pixel_size(0) * plan.pixel_size(0);
  return static_cast<int>(std::clamp(std::ceil(pixels * density), kLeast, 1e9));
}

}  // namespace cudasift::sift
