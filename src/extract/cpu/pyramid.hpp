#pragma once

#include <vector>

#include <cudasift/buffer.hpp>

#include "extract/sift/site.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::cpu {

/// One thread's means of making the pyramid, a tile at a time. A tile's levels stay in its cache
/// from the filters to the search for candidates.
class TileBuilder {
 public:
  static constexpr int kWidth = 128;
  static constexpr int kHeight = sift::kTileSide;

  TileBuilder(const sift::FilterBank& filters, InstructionSet instruction_set);

  static int tile_count(const sift::Octave& octave) {
    return ceil_div(octave.width, kWidth) * ceil_div(octave.rows.size(), kHeight);
  }

  /// Writes the tile's levels and its part of the next octave's base. `source` is the plan's
  /// for its first octave, and else level 0. Unless `candidates` is null, appends to it every
  /// extremum of the tile, and some pixels on its rim that a neighbouring tile beats.
  void build(const sift::Plan& plan, float* pyramid, const sift::Plane& source, int octave,
             int tile, std::vector<sift::Site>* candidates);

 private:
  template <int N>
  void build(const sift::Plan& plan, float* pyramid, const sift::Plane& source,
             const sift::Site& corner, std::vector<sift::Site>* candidates);
  void load(const sift::Plane& source, const sift::Axis& across, const sift::Axis& down);

  const sift::FilterBank& filters_;
  InstructionSet instruction_set_;
  int input_pitch_;
  Buffer memory_;
  float* input_;
  float* filtered_rows_;
  float* levels_;       // The last two Gaussian levels.
  float* differences_;  // The last three differences, each with a rim of zeros.
  std::vector<sift::Axis::Pixels> columns_;
};

}  // namespace cudasift::cpu
