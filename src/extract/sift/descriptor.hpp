#pragma once

// The descriptor (Lowe 2004, section 6): 4 x 4 cells of 8 direction bins, turned with the keypoint.
// Each pixel's gradient is shared linearly between its nearest two rows, columns and bins.

#include "extract/sift/orientation.hpp"

namespace cudasift::sift {

inline constexpr int kCells = 4;
inline constexpr int kDirectionBins = 8;
/// A cell's side is three times the blur.
inline constexpr float kCellPerSize = 1.5F;
/// A pixel counts up to one cell beyond the outer cells' centres.
inline constexpr float kReachInCells = (kCells + 1) / 2.F;

/// In cells from the keypoint.
struct CellPosition {
  float row;
  float column;
};

struct DescriptorVote {
  float direction;  ///< In bins, from -4 to 4. Its bin is this less the window's turn.
  float weight;
};

/// The turned square of pixels behind one descriptor. Any keypoint gives a valid window, which is
/// empty if the keypoint is not finite, has no size or is far off the image.
struct DescriptorWindow {
  Plane level;
  int x = 0;  ///< The pixel nearest the keypoint.
  int y = 0;
  Span rows = {0, -1};
  int radius = 0;
  float cell = 1;    ///< A cell's side in pixels.
  float cosine = 1;  ///< The cosine and the sine of the window's turn, divided by `cell`.
  float sine = 0;
  float turn_in_bins = 0;  ///< From 0 to 8.
  float falloff = 0;

  CUDASIFT_HD DescriptorWindow(const Plan& plan, float* pyramid, const Keypoint& keypoint) {
    const LevelIndex index = level_of(plan, keypoint);
    level = plan.level(pyramid, index.octave, index.level);
    const float per_pixel = 1 / plan.pixel_size(index.octave);
    const float level_x = (keypoint.x - plan.origin()) * per_pixel;
    const float level_y = (keypoint.y - plan.origin()) * per_pixel;
    const float side = kCellPerSize * keypoint.size * per_pixel;
    constexpr float kFar = 1 << 24;
    if (!(std::fabs(level_x) < kFar && std::fabs(level_y) < kFar && side > 0 && side < kFar &&
          std::fabs(keypoint.angle) < kFar)) {
      return;
    }
    float turns = keypoint.angle * (-1.F / 360);
    turns -= std::floor(turns);
#ifdef __CUDA_ARCH__
    sincospif(2 * turns, &sine, &cosine);
#else
    sine = std::sin(2 * kPi * turns);
    cosine = std::cos(2 * kPi * turns);
#endif
    x = round_to_int(level_x);
    y = round_to_int(level_y);
    cell = greater(side, 0.1F);  // Any smaller window holds the same single pixel.
    radius = static_cast<int>(kReachInCells * cell * (std::fabs(cosine) + std::fabs(sine)));
    rows = gradient_span(y, radius, level.height);
    cosine = fast_divide(cosine, cell);
    sine = fast_divide(sine, cell);
    turn_in_bins = turns * kDirectionBins;
    falloff = (cosine * cosine + sine * sine) * (-kLog2E / 8);
  }

  /// The pixels of a row that lie inside the square.
  CUDASIFT_HD Span columns(int row) const {
    const auto dy = static_cast<float>(row - y);
    auto last = static_cast<float>(radius);
    float first = -last;
    narrow(cosine, -dy * sine, first, last);
    narrow(sine, dy * cosine, first, last);
    return {greater(x + static_cast<int>(std::ceil(first)), 1),
            lesser(x + static_cast<int>(std::floor(last)), level.width - 2)};
  }

  /// Where the pixel at (dx, dy) from the keypoint's lies among the cells.
  CUDASIFT_HD CellPosition position(float dx, float dy) const {
    return {dx * sine + dy * cosine, dx * cosine - dy * sine};
  }

  /// That pixel's vote, weighted by a Gaussian with a sigma of two cells.
  CUDASIFT_HD DescriptorVote vote(float dx, float dy, Gradient gradient) const {
    return {direction<kDirectionBins>(gradient.x, gradient.y),
            gradient.magnitude() * fast_exp2(falloff * dx * dx + falloff * dy * dy)};
  }

 private:
  // Narrows [first, last] to the dx where |slope * dx + offset| is within reach.
  CUDASIFT_HD void narrow(float slope, float offset, float& first, float& last) const {
    if (std::fabs(slope) * cell < 1e-6F) return;  // `rows` has already bounded this side.
    const float inverse = fast_divide(1, slope);
    const float half = kReachInCells * std::fabs(inverse);
    const auto outside = static_cast<float>(radius + 1);
    first = clamp(-offset * inverse - half, first, outside);
    last = clamp(-offset * inverse + half, -outside, last);
  }
};

/// Turns sums of votes into bytes. The 128 sums may be spread over several callers, N each;
/// `total` adds a value over all of them.
template <int N, class Total>
CUDASIFT_HD void quantise(float (&sums)[N], float cell, bool root, Total total,
                          std::uint8_t (&bytes)[N]) {
  constexpr float kClip = 0.2F;
  constexpr float kNorm = 512;
  // On a flat patch only rounding votes, and it must not be scaled up to a full descriptor.
  constexpr float kNoisePerPixel = 3e-4F;

  float squares = 0;
  for (const float sum : sums) squares += sum * sum;
  const float length = std::sqrt(total(squares));
  const bool is_flat = !(length > kNoisePerPixel * cell * cell);

  squares = 0;
  for (float& sum : sums) {
    sum = lesser(sum, kClip * length);
    if (root) sum = std::sqrt(sum);
    squares += sum * sum;
  }
  const float clipped_length = std::sqrt(total(squares));
  const float scale = is_flat ? 0 : kNorm / clipped_length;
  for (int i = 0; i < N; ++i) {
    bytes[i] = static_cast<std::uint8_t>(round_to_int(lesser(sums[i] * scale, 255.F)));
  }
}

}  // namespace cudasift::sift
