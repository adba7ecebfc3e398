#pragma once

// What a keypoint's fields say about its level and its rank.

#include <cudasift/features.hpp>

#include "base/rows.hpp"
#include "extract/sift/plan.hpp"

namespace cudasift::sift {

/// A Gaussian level of the pyramid.
struct LevelIndex {
  int octave;
  int level;
};

/// The level that the keypoint names, or else the one whose blur is nearest its size.
CUDASIFT_HD LevelIndex level_of(const Plan& plan, const Keypoint& keypoint) {
  const int octave = static_cast<std::int8_t>(keypoint.octave & 0xFF) - plan.first_octave();
  const int level = keypoint.octave >> 8 & 0xFF;
  if (keypoint.octave != 0 && octave >= 0 && octave < plan.octave_count && level < plan.levels()) {
    return {octave, level};
  }
  const int layers = plan.options.layers;
  const float octaves = std::log2(keypoint.size / (2 * plan.options.sigma * plan.pixel_size(0)));
  const int steps = round_to_int(clamp(octaves, 0.F, 32.F) * static_cast<float>(layers));
  const int nearest = lesser(greater(steps - 1, 0) / layers, plan.octave_count - 1);
  return {nearest, lesser(steps - nearest * layers, plan.levels() - 1)};
}

/// Orders detected features under a cap: word by word, smaller is better. Their fields are not
/// negative, so a float's bits sort as its value does.
struct Rank {
  static constexpr int kWords = 5;
  std::uint32_t words[kWords];

  Rank() = default;
  CUDASIFT_HD Rank(const Keypoint& keypoint, Keep keep)
      : words{~bit_cast<std::uint32_t>(keep == Keep::strongest ? keypoint.response : keypoint.size),
              bit_cast<std::uint32_t>(keypoint.y), bit_cast<std::uint32_t>(keypoint.x),
              bit_cast<std::uint32_t>(keypoint.size), bit_cast<std::uint32_t>(keypoint.angle)} {}

  CUDASIFT_HD bool operator<(const Rank& other) const {
    for (int word = 0; word < kWords; ++word) {
      if (words[word] != other.words[word]) return words[word] < other.words[word];
    }
    return false;
  }
};

/// Equal for detected keypoints with the same nearest pixel.
CUDASIFT_HD std::uint64_t pixel_key(const Keypoint& keypoint) {
  const auto nearest = [](float at) { return static_cast<std::uint32_t>(floorf(at + 0.5F)); };
  return std::uint64_t{nearest(keypoint.y)} << 32 | nearest(keypoint.x);
}

/// What a call reports that found this many features, for an output of `capacity` rows.
CUDASIFT_HD FeatureCounts count_kept(int found, int max_features, int capacity) {
  const int wanted = max_features > 0 ? lesser(found, max_features) : found;
  return {lesser(wanted, capacity), found,
          wanted > capacity ? Status::truncated : Status::complete};
}

/// A view's keypoints as a table.
CUDASIFT_HD Rows keypoint_rows(const FeaturesView& view) {
  return {view.keypoints, sizeof(Keypoint), view.capacity,
          view.counts ? &view.counts->count : nullptr};
}

}  // namespace cudasift::sift
