#include "extract/sift/tilts.hpp"

#include <algorithm>
#include <array>
#include <utility>

namespace cudasift::sift {
namespace {

// The views with one tilt, in evenly spaced directions.
struct Ring {
  float tilt;
  int directions;
};

// Those of Morel and Yu, less the tilt of 1.41, which plain SIFT copes with. The last is a camera
// at 80 degrees.
constexpr std::array kRings{Ring{1, 1}, Ring{2, 5}, Ring{2.83F, 8}, Ring{4, 10}, Ring{5.66F, 15}};
static_assert(std::ranges::fold_left(kRings, 0, [](int views, Ring ring) {
                return views + ring.directions;
              }) == kViews);

// The view in which the image's rows stay rows.
View wide_view(int width, int height, float tilt, float along_x, float along_y) {
  // A little more than the image's own blur of 0.5 pixels, once it has been squeezed.
  constexpr float kBlur = 0.6F;
  constexpr float kTapSpacing = 1.25F;
  constexpr float kSigmasOfTaps = 2;

  // The triangular matrix that takes a circle to the squeeze's ellipse.
  const float excess = tilt * tilt - 1;
  const float yy = std::sqrt(1 + excess * along_y * along_y);
  const Shape to_image{tilt / yy, excess * along_x * along_y / yy, 0, yy};
  const float rows = static_cast<float>(height - 1) / yy;
  const float overhang = to_image.xy * rows;
  const float columns = (static_cast<float>(width - 1) + std::abs(overhang)) / to_image.xx;
  const float sigma = kBlur * std::sqrt(excess) / kTapSpacing;
  return {.width = static_cast<int>(columns) + 1,
          .height = static_cast<int>(rows) + 1,
          .tilt = tilt,
          .to_image = to_image,
          .origin_x = -std::max(overhang, 0.F),
          .origin_y = 0,
          .taps = static_cast<int>(std::ceil(kSigmasOfTaps * sigma)),
          .tap_x = kTapSpacing * along_x,
          .tap_y = kTapSpacing * along_y,
          .falloff = sigma > 0 ? -0.5F * kLog2E / (sigma * sigma) : 0};
}

View transposed(View view) {
  std::swap(view.width, view.height);
  std::swap(view.to_image.xx, view.to_image.yy);
  std::swap(view.to_image.xy, view.to_image.yx);
  std::swap(view.origin_x, view.origin_y);
  std::swap(view.tap_x, view.tap_y);
  return view;
}

}  // namespace

std::vector<View> tilted_views(int width, int height, LongSide side) {
  if (side == LongSide::height) std::swap(width, height);
  std::vector<View> views;
  views.reserve(kViews);
  for (const auto [tilt, directions] : kRings) {
    // Mirror images have one size, and as neighbours they share a row of a launch's table.
    for (int index = 0; index < directions; ++index) {
      const int step = (index + 1) / 2;
      const float angle = kPi * static_cast<float>(step) / static_cast<float>(directions);
      const float sine = index % 2 == 0 ? -std::sin(angle) : std::sin(angle);
      const View view = wide_view(width, height, tilt, std::cos(angle), sine);
      views.push_back(side == LongSide::width ? view : transposed(view));
    }
  }
  return views;
}

int view_capacity(const View& view, int capacity) {
  // Squeezing crowds a smooth image's features together.
  constexpr double kCrowding = 1.5;
  constexpr int kLeast = 256;
  const auto share = static_cast<int>(capacity * std::min(kCrowding / view.tilt, 1.0));
  return std::max(share, std::min(capacity, kLeast));
}

}  // namespace cudasift::sift
