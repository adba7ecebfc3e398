#pragma once

// Gradients read only levels 1 to `layers`. The other three serve the fit alone, at about one pixel
// in two hundred, so they are not stored: the fit makes the pixels that it needs again.
//
// Each such level follows from a plane with half its resolution. Level 0 of the doubled image
// follows from the image, and the two coarsest levels from the next octave's base, which is blurred
// enough to have lost nothing with its odd pixels. A patch of up to 16 x 16 pixels of that plane
// gives the 3 x 3 around a site, by one product down the columns and one along the rows.

#include <cstdint>

#include "extract/sift/plan.hpp"

namespace cudasift::gpu {

/// Which levels a patch makes. Wider blurs need larger patches.
enum PatchKind {
  kFinest,    ///< Level 0, from the image.
  kCoarser,   ///< Level `layers + 1`, from the next base.
  kCoarsest,  ///< That and level `layers + 2`.
  kPatchKinds
};

CUDASIFT_HD constexpr int patch_side(PatchKind kind) { return 8 + 4 * kind; }
/// How far the filter reaches, in the level's pixels. The patch for pixel x starts at the plane's
/// pixel (x - reach) / 2, rounded down.
CUDASIFT_HD constexpr int patch_reach(PatchKind kind) {
  return kind == kFinest ? 7 : patch_side(kind) - 2;
}

/// A matrix has this many outputs for each of up to two levels. The last of them is unused.
inline constexpr int kOutputsPerLevel = 4;

/// The weights that a patch's pixels along one axis have in 8 outputs. Lane 4g + t has those of
/// output g for pixels t and t + 4, as high halves and then low ones; then the same 8 further on.
struct PatchMatrix {
  struct alignas(16) Share {
    std::uint16_t weights[2][2][2];
  };
  Share lanes[32];
};

struct PatchFilters {
  explicit PatchFilters(const Options& options);

  /// The levels that are made again. Where a patch is too small or its plane too sharp for the
  /// options, a level is stored instead.
  sift::LevelSet remade{};
  /// For even x - reach, and for odd.
  PatchMatrix matrices[kPatchKinds][2]{};
};

}  // namespace cudasift::gpu
