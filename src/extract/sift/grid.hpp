#pragma once

// A square grid of samples around a keypoint, which may be stretched, turned and scaled. Shapes and
// pooled descriptors read the pyramid through it, so their cost does not depend on a window's size.
//
// Their code is written once for any `Lanes`, which is a warp or one CPU thread's vectors:
//
//   for_each<Rows, Columns>(body)   calls body(row, column) for each; then all lanes see the writes
//   sum<Rows, Columns>(term)        gives every lane the sum of the Moments term(row, column)

#include "extract/sift/bilinear.hpp"
#include "extract/sift/orientation.hpp"

namespace cudasift::sift {

/// Whether descriptors come from grids, and not from OpenCV's windows.
inline bool reads_grids(const Options& options) { return options.pooling || options.affine_shapes; }

/// First `b`, then `a`.
CUDASIFT_HD Shape compose(const Shape& a, const Shape& b) {
  // Explicit fused steps round alike on the host and on a card.
  return {fmaf(a.xx, b.xx, a.xy * b.yx), fmaf(a.xx, b.xy, a.xy * b.yy),
          fmaf(a.yx, b.xx, a.yy * b.yx), fmaf(a.yx, b.xy, a.yy * b.yy)};
}

/// The turn by a keypoint's angle.
CUDASIFT_HD Shape turn_by(float degrees) {
  const float turns = degrees * (1.F / 360);
  const float radians = 2 * kPi * (turns - std::rint(turns));
#ifdef __CUDA_ARCH__
  const float sine = __sinf(radians);
  const float cosine = __cosf(radians);
#else
  const float sine = std::sin(radians);
  const float cosine = std::cos(radians);
#endif
  return {cosine, -sine, sine, cosine};
}

/// A keypoint in its octave's pixels. Grids read only that octave, and only the levels that every
/// back end and every stripe has.
class Neighbourhood {
 public:
  CUDASIFT_HD Neighbourhood(const Plan& plan, float* pyramid, const Keypoint& keypoint)
      : plan_(plan), pyramid_(pyramid), octave_(level_of(plan, keypoint).octave) {
    const float per_pixel = 1 / plan.pixel_size(octave_);
    x = (keypoint.x - plan.origin()) * per_pixel;
    y = (keypoint.y - plan.origin()) * per_pixel;
    blur = 0.5F * keypoint.size * per_pixel;
    constexpr float kFar = 1 << 24;
    is_valid = std::fabs(x) < kFar && std::fabs(y) < kFar && blur > 0 && blur < kFar &&
               std::fabs(keypoint.angle) < kFar;
  }

  /// The level whose blur is nearest this many times the keypoint's.
  CUDASIFT_HD Plane level(float blurs) const {
    const auto layers = static_cast<float>(plan_.options.layers);
    const float index = layers * std::log2(blurs * blur / plan_.options.sigma);
    return plan_.level(pyramid_, octave_, round_to_int(clamp(index, 1.F, layers)));
  }

  float x;
  float y;
  float blur;
  bool is_valid;  ///< Whether the keypoint is finite and has a size.

 private:
  const Plan& plan_;
  float* pyramid_;
  int octave_;
};

/// Between each four of its samples lies a gradient, so there are `kSide - 1` a side.
struct Grid {
  static constexpr int kSide = 16;
  static constexpr int kGradients = kSide - 1;

  /// Spans `reach` times the keypoint's blur to each side, before `shape`.
  template <class Lanes>
  CUDASIFT_HD void sample(const Lanes& lanes, const Neighbourhood& around, const Plane& level,
                          const Shape& shape, float reach) {
    constexpr float kMiddle = kGradients / 2.F;
    const float step = reach * around.blur / kMiddle;
    const float centre_x = around.x;
    const float centre_y = around.y;
    const Bilinear read(level);
    lanes.template for_each<1, 1>(
        [this](int /*row*/, int /*column*/) { samples[kSide * kSide] = 0; });
    lanes.template for_each<kSide, kSide>([=, this](int row, int column) {
      const float u = (static_cast<float>(column) - kMiddle) * step;
      const float v = (static_cast<float>(row) - kMiddle) * step;
      samples[row * kSide + column] =
          read(centre_x + shape.xx * u + shape.xy * v, centre_y + shape.yx * u + shape.yy * v);
    });
  }

  /// A row has `kSide` of these too, so that it fills whole vectors. The last is finite and must
  /// get no weight.
  CUDASIFT_HD Gradient gradient(int row, int column) const {
    const float* first = samples + row * kSide + column;
    const float falling = first[kSide + 1] - first[0];
    const float rising = first[1] - first[kSide];
    return {rising + falling, rising - falling};
  }

  /// A gradient's weight under a Gaussian whose sigma is this share of the reach.
  CUDASIFT_HD static float fade(int row, int column, float sigma) {
    constexpr float kMiddle = (kGradients - 1) / 2.F;
    const float dx = static_cast<float>(column) - kMiddle;
    const float dy = static_cast<float>(row) - kMiddle;
    const float spread = sigma * kGradients / 2;
    const float weight = fast_exp2((dx * dx + dy * dy) * (-0.5F * kLog2E / (spread * spread)));
    return column < kGradients ? weight : 0;
  }

  float samples[kSide * kSide + 1];  ///< One more, which the last spare gradient reads.
};

/// Sums of products of a gradient's two parts.
struct Moments {
  float xx;
  float xy;
  float yy;

  CUDASIFT_HD void operator+=(const Moments& more) {
    xx += more.xx;
    xy += more.xy;
    yy += more.yy;
  }
};

}  // namespace cudasift::sift
