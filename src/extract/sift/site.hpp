#pragma once

// Where an extremum may lie, and the order of such places, which is the order of the features.

#include "extract/sift/plan.hpp"

namespace cudasift::sift {

inline constexpr int kTilePixels = kTileSide * kTileSide;

/// A pixel of a difference of Gaussians: level `layer + 1` minus level `layer`.
struct Site {
  int octave;
  int layer;
  int y;
  int x;
};

/// The number of the tile that holds this pixel.
CUDASIFT_HD int tile_at(const Octave& octave, int y, int x) {
  return octave.first_tile + (y - octave.rows.begin) / kTileSide * octave.tiles_across() +
         x / kTileSide;
}

/// The top left pixel of a tile, in layer 0.
CUDASIFT_HD Site tile_corner(const Plan& plan, int tile) {
  int index = plan.built.begin;
  while (index + 1 < plan.built.end && plan.octaves[index + 1].first_tile <= tile) ++index;
  const Octave& octave = plan.octaves[index];
  const int within = tile - octave.first_tile;
  return {index, 0, octave.rows.begin + within / octave.tiles_across() * kTileSide,
          within % octave.tiles_across() * kTileSide};
}

/// Numbers the searched sites by tile, layer, row and column. Features that are near in
/// this order are near in memory, and the stripes of an image follow one another in it.
CUDASIFT_HD std::int64_t site_number(const Plan& plan, const Site& site) {
  const std::int64_t tile = tile_at(plan.octaves[site.octave], site.y, site.x);
  return (tile * plan.options.layers + site.layer - 1) * kTilePixels +
         (site.y % kTileSide * kTileSide + site.x % kTileSide);
}

CUDASIFT_HD Site numbered_site(const Plan& plan, std::int64_t number) {
  const auto sheet = static_cast<int>(number / kTilePixels);
  const auto pixel = static_cast<int>(number % kTilePixels);
  const Site corner = tile_corner(plan, sheet / plan.options.layers);
  return {corner.octave, sheet % plan.options.layers + 1, corner.y + pixel / kTileSide,
          corner.x + pixel % kTileSide};
}

CUDASIFT_HD std::int64_t site_count(const Plan& plan) {
  return std::int64_t{plan.tile_count} * plan.options.layers * kTilePixels;
}

}  // namespace cudasift::sift
