#pragma once

#include "collection/store.hpp"

namespace cudasift::colmap {

/// An image's features as the database has them. Converting takes as long as storing, so it is done
/// while the database is not locked.
struct FeatureRows {
  /// A row is x and y, with the first pixel's centre at (0.5, 0.5). Then come nothing, the blur's
  /// sigma and the angle, or the matrix that scales, turns and stretches the window.
  std::vector<float> keypoints;
  int columns = 0;
  std::vector<Descriptor> descriptors;
  Camera camera{};  ///< Unknown where it is only a guess.

  std::size_t bytes() const {
    return keypoints.size() * sizeof(float) + descriptors.size() * sizeof(Descriptor);
  }
};

FeatureRows to_rows(Features features);
/// In COLMAP's pixel frame. Keypoints have no response and no octave.
collection::PairImage from_rows(FeatureRows rows);

}  // namespace cudasift::colmap
