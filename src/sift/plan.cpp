#include "sift/plan.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "sift/grey.hpp"

namespace cudasift::sift {
namespace {

// OpenCV fits every extremum above half of the contrast that it keeps, rounded down. The weakest of
// those all but never pass, and at a low contrast its threshold of 0 lets in every flat pixel.
float threshold_for_candidates(const Options& options) {
  const float kShare = std::getenv("SHARE") ? std::atof(std::getenv("SHARE")) : 0.7F;
  constexpr float kRoundingNoise = 1e-3F;
  const float kept = options.contrast_threshold / static_cast<float>(options.layers) * kWhite;
  return std::max(kShare * kept, kRoundingNoise);
}

}  // namespace

Plan::Plan(const Options& extractor_options, int image_width, int image_height)
    : options(extractor_options),
      width(image_width),
      height(image_height),
      candidate_threshold(threshold_for_candidates(options)) {
  int columns = options.double_image ? 2 * width : width;
  int rows = options.double_image ? 2 * height : height;
  do {
    const int pitch = round_up(columns, kRowAlignment);
    const std::ptrdiff_t level_floats = std::ptrdiff_t{pitch} * rows;
    octaves[octave_count++] = {columns, rows, pitch, static_cast<std::ptrdiff_t>(pyramid_floats),
                               level_floats};
    pyramid_floats += level_floats * levels();
    columns /= 2;
    rows /= 2;
  } while (std::min(columns, rows) > 2 * kBorder);
  pyramid_floats += kRowAlignment;  // Vector loads may run past the last row.
}

int default_capacity(int width, int height) {
  constexpr std::int64_t kPixelsPerFeature = 20;
  constexpr int kLeast = 256;
  return std::max(static_cast<int>(ceil_div(std::int64_t{width} * height, kPixelsPerFeature)),
                  kLeast);
}

}  // namespace cudasift::sift
