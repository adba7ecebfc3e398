#pragma once

// Which block of the pyramid's launch does what. A tile waits for the blocks that make its octave's
// base, so those come first.
//
// The small octaves cannot fill the card, and each waits for the one before. So the last tiles are
// visited twice. First they make nothing but the next base, and their levels then fill the card
// while that chain runs.

#include <algorithm>

#include "extract/cuda/filter_tables.hpp"

namespace cudasift::gpu {

struct TileTask {
  int tile;
  Range blocks;  ///< The tile's blocks of columns: all of them, or one.
  bool makes_base;
  bool makes_levels;
};

class TileSchedule {
 public:
  TileSchedule() = default;
  /// `slots` blocks run at once.
  TileSchedule(const sift::Plan& plan, int slots) : tiles_(plan.tile_count) {
    const auto first_tile = [&](int octave) { return plan.octaves[octave].first_tile; };
    int octave = plan.built.end - 1;
    with_base_ = plan.built.end < plan.octave_count ? tiles_ : first_tile(octave);
    first_split_ = first_narrow_ = with_base_;
    if (plan.built.size() == 1) return;
    first_split_ = std::clamp(tiles_ - slots - slots / 8, 0, with_base_);
    // Doubled columns would sum their inputs in other groups, and so give other bits.
    while (--octave >= std::max(plan.built.begin, 1) && first_tile(octave) >= first_split_ &&
           (first_tile(octave + 1) - first_tile(octave)) * kBlocksPerTile <= slots / 2) {
      first_narrow_ = first_tile(octave);
    }
  }

  /// Each tile makes only its levels, as the bases are there already.
  static TileSchedule over_bases(const sift::Plan& plan) {
    TileSchedule schedule;
    schedule.tiles_ = plan.tile_count;
    return schedule;
  }

  int size() const { return first_late() + tiles_ - first_split_; }

  CUDASIFT_HD TileTask operator[](int index) const {
    constexpr Range kWhole{0, kBlocksPerTile};
    if (index < first_narrow_) return {index, kWhole, true, index < first_split_};
    if (index >= first_late()) return {first_split_ + index - first_late(), kWhole, false, true};
    const int narrow = index - first_narrow_;
    const int block = narrow % kBlocksPerTile;
    return {first_narrow_ + narrow / kBlocksPerTile, {block, block + 1}, true, false};
  }

 private:
  CUDASIFT_HD int first_late() const {
    return first_narrow_ + (with_base_ - first_narrow_) * kBlocksPerTile;
  }

  int tiles_ = 0;
  int with_base_ = 0;     // How many tiles have a next octave to make a base for.
  int first_split_ = 0;   // From this tile on, the base comes early and the levels late.
  int first_narrow_ = 0;  // From this tile on, four blocks share the base, which is quicker.
};

}  // namespace cudasift::gpu
