#pragma once

// The dominant gradient directions around an extremum (Lowe 2004, section 5).

#include <numbers>

#include "extract/sift/extremum.hpp"
#include "extract/sift/keypoint.hpp"

namespace cudasift::sift {

inline constexpr int kOrientationBins = 36;
/// A peak is higher than both of its neighbours.
inline constexpr int kMaxOrientations = kOrientationBins / 2;
inline constexpr float kLog2E = std::numbers::log2e_v<float>;

/// The pixels [first, last] of a row or column; empty where last < first.
struct Span {
  int first;
  int last;

  CUDASIFT_HD int size() const { return greater(last - first + 1, 0); }
  CUDASIFT_HD bool contains(int index) const { return index >= first && index <= last; }
};

/// The pixels within `radius` of `centre` that have a central difference.
CUDASIFT_HD Span gradient_span(int centre, int radius, int size) {
  return {greater(centre - radius, 1), lesser(centre + radius, size - 2)};
}

/// A central difference, with y up.
struct Gradient {
  float x;
  float y;

  CUDASIFT_HD float magnitude() const { return fast_sqrt(x * x + y * y); }
};

/// Votes are cast from half a turn back to half a turn on, so the first and last slot are one bin.
inline constexpr int kVoteSlots = kOrientationBins + 1;

CUDASIFT_HD int vote_slot(Gradient gradient) {
  // Adding 2^23 rounds to an integer, which the low bits then hold.
  constexpr float kRounder = 0x1p23F;
  const float turn = direction<kOrientationBins>(gradient.x, gradient.y);
  return bit_cast<int>(turn + (kRounder + kOrientationBins / 2.F)) - bit_cast<int>(kRounder);
}

/// The square of pixels that vote, under a Gaussian of 1.5 times the extremum's blur.
struct OrientationWindow {
  Plane level;
  Span columns;
  Span rows;
  float falloff;

  CUDASIFT_HD OrientationWindow(const Plan& plan, float* pyramid, const Extremum& extremum) {
    const LevelIndex index = level_of(plan, extremum.keypoint);
    level = plan.level(pyramid, index.octave, index.level);
    const float blur = 0.5F * extremum.keypoint.size / plan.pixel_size(index.octave);
    const float sigma = 1.5F * blur;
    const int radius = round_to_int(4.5F * blur);
    columns = gradient_span(extremum.x, radius, level.width);
    rows = gradient_span(extremum.y, radius, level.height);
    falloff = -0.5F * kLog2E / (sigma * sigma);
  }

  /// A vote is its gradient's magnitude times this, for its squared distance from the extremum.
  CUDASIFT_HD float fade(float squared_distance) const {
    return fast_exp2(falloff * squared_distance);
  }
};

/// A bin of a circular histogram; `bin` may be less than one turn out of range.
CUDASIFT_HD float bin_at(const float* histogram, int bin) {
  if (bin < 0) bin += kOrientationBins;
  return histogram[bin < kOrientationBins ? bin : bin - kOrientationBins];
}

/// A bin of the histogram behind these slots; `bin` may be up to two out of range.
CUDASIFT_HD float votes_for(const float* slots, int bin) {
  constexpr int kHalfTurn = kOrientationBins / 2;
  const float votes = slots[bin < kHalfTurn ? bin + kHalfTurn : bin - kHalfTurn];
  return bin == kHalfTurn ? votes + slots[kOrientationBins] : votes;
}

CUDASIFT_HD float smoothed_bin(const float* slots, int bin) {
  return (votes_for(slots, bin - 2) + votes_for(slots, bin + 2)) * (1.F / 16) +
         (votes_for(slots, bin - 1) + votes_for(slots, bin + 1)) * (4.F / 16) +
         votes_for(slots, bin) * (6.F / 16);
}

/// Whether this bin of the smoothed histogram makes a feature, and if so at which angle.
CUDASIFT_HD bool find_peak(const float* smoothed, int bin, float highest, float& angle) {
  constexpr float kPeakRatio = 0.8F;
  const float left = bin_at(smoothed, bin - 1);
  const float peak = smoothed[bin];
  const float right = bin_at(smoothed, bin + 1);
  if (!(peak > left && peak > right && peak >= kPeakRatio * highest)) return false;
  float vertex = static_cast<float>(bin) + 0.5F * (left - right) / ((left - peak) + (right - peak));
  if (vertex < 0) vertex += kOrientationBins;
  angle = 360 - vertex * (360.F / kOrientationBins);  // Bins turn the other way.
  if (angle >= 360) angle = 0;
  return true;
}

}  // namespace cudasift::sift
