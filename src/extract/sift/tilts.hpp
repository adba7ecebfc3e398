#pragma once

// Tilted views (Morel and Yu 2009). A view is the image squeezed along one direction, as a camera
// sees a flat scene from the side. Each view is extracted as an image of its own, and its features
// are then taken back to the image.

#include <vector>

#include <cudasift/image.hpp>

#include "extract/sift/grey.hpp"
#include "extract/sift/grid.hpp"

namespace cudasift::sift {

inline constexpr int kViews = 39;

/// Where a view's pixels and its mask lie, in packed rows.
struct ViewPixels {
  float* grey;
  std::uint8_t* mask;
};

/// A view is not turned but sheared, so that the image's long sides stay parallel to its own. That
/// leaves the least of it empty.
struct View {
  /// Makes one of its pixels.
  CUDASIFT_HD void write(const Plane& image, const MaskView& mask, int x, int y,
                         const ViewPixels& pixels) const {
    const std::ptrdiff_t index = std::ptrdiff_t{y} * width + x;
    pixels.grey[index] = grey(image, x, y);
    pixels.mask[index] = allows(image, mask, x, y) ? 1 : 0;
  }

  /// The grey value of one of its pixels, blurred along the squeeze so that it does not alias.
  CUDASIFT_HD float grey(const Plane& image, int x, int y) const {
    const auto [centre_x, centre_y] = place(static_cast<float>(x), static_cast<float>(y));
    const Bilinear read(image);
    const auto beyond = [](float position, int size) {
      return greater(-position, position - static_cast<float>(size - 1));
    };
    const float outside = greater(beyond(centre_x, image.width), beyond(centre_y, image.height));
    if (outside > 2 * tilt) {
      // The edge's pixels fade to grey. Streaks of them would be full of candidates.
      constexpr float kFadingPixels = 32;
      const float left = greater(1 - (outside - 2 * tilt) / kFadingPixels, 0.F);
      return kWhite / 2 + (left > 0 ? left * (read(centre_x, centre_y) - kWhite / 2) : 0);
    }
    float sum = read(centre_x, centre_y);
    float weights = 1;
    for (int tap = 1; tap <= taps; ++tap) {
      const auto steps = static_cast<float>(tap);
      const float weight = fast_exp2(falloff * steps * steps);
      sum += weight * (read(centre_x - steps * tap_x, centre_y - steps * tap_y) +
                       read(centre_x + steps * tap_x, centre_y + steps * tap_y));
      weights += 2 * weight;
    }
    return sum / weights;
  }

  /// Whether every keypoint on one of its pixels lies inside the image, and passes its mask.
  CUDASIFT_HD bool allows(const Plane& image, const MaskView& mask, int x, int y) const {
    const auto [centre_x, centre_y] = place(static_cast<float>(x), static_cast<float>(y));
    const auto covered = [](float centre, float a, float b) {
      const float half = (std::fabs(a) + std::fabs(b)) / 2;
      return Span{static_cast<int>(std::floor(centre - half + 0.5F)),
                  static_cast<int>(std::ceil(centre + half - 0.5F))};
    };
    const Span columns = covered(centre_x, to_image.xx, to_image.xy);
    const Span rows = covered(centre_y, to_image.yx, to_image.yy);
    if (columns.first < 1 || columns.last > image.width - 2) return false;
    if (rows.first < 1 || rows.last > image.height - 2) return false;
    for (int row = rows.first; mask.data != nullptr && row <= rows.last; ++row) {
      for (int column = columns.first; column <= columns.last; ++column) {
        if (mask.data[row * mask.pitch + column] == 0) return false;
      }
    }
    return true;
  }

  /// Takes a feature of the view to the image. A host and a card give the same bits.
  CUDASIFT_HD void take_back(Keypoint& keypoint, Shape& shape) const {
    const auto [x, y] = place(keypoint.x, keypoint.y);
    const float scale = std::sqrt(tilt);
    // Its level is one of the view's, and means nothing in the image.
    keypoint = {x, y, keypoint.size * scale, keypoint.angle, keypoint.response, 0};
    shape = compose(to_image, shape);
    shape = {shape.xx / scale, shape.xy / scale, shape.yx / scale, shape.yy / scale};
  }

  int width;
  int height;
  float tilt;      ///< How many times it is squeezed.
  Shape to_image;  ///< Its determinant is the tilt.
  float origin_x;  ///< Where its first pixel lies in the image.
  float origin_y;
  int taps;     ///< The blur's, on each side of the centre.
  float tap_x;  ///< From one to the next, in the image.
  float tap_y;
  float falloff;

 private:
  struct Point {
    float x;
    float y;
  };

  CUDASIFT_HD Point place(float x, float y) const {
    return {fmaf(to_image.xx, x, fmaf(to_image.xy, y, origin_x)),
            fmaf(to_image.yx, x, fmaf(to_image.yy, y, origin_y))};
  }
};

enum class LongSide { width, height };

inline LongSide long_side(const Plan& plan) {
  return plan.width >= plan.height ? LongSide::width : LongSide::height;
}

/// The kViews views of an image. The first is the image as it is.
std::vector<View> tilted_views(int width, int height, LongSide side);

inline std::vector<View> tilted_views(const Plan& plan) {
  return tilted_views(plan.width, plan.height, long_side(plan));
}

/// The features that a view has room for, if the untilted one has room for `capacity`.
int view_capacity(const View& view, int capacity);

}  // namespace cudasift::sift
