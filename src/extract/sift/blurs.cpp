#include "extract/sift/blurs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "extract/sift/filters.hpp"

namespace cudasift::sift {
namespace {

// The blur that OpenCV assumes an image has.
constexpr double kImageSigma = 0.5;

Blur convolve(const Blur& a, const Blur& b) {
  Blur product(a.size() + b.size() - 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) product[i + j] += a[i] * b[j];
  }
  return product;
}

}  // namespace

Blur gaussian(double sigma) {
  const int half = static_cast<int>(std::rint(8 * sigma + 1)) / 2;
  Blur blur;
  for (int x = -half; x <= half; ++x) blur.push_back(std::exp(-0.5 * x * x / (sigma * sigma)));
  const double sum = std::accumulate(blur.begin(), blur.end(), 0.0);
  for (double& weight : blur) weight /= sum;
  return blur;
}

Blur first_blur(const Options& options) {
  const double present = options.double_image ? 2 * kImageSigma : kImageSigma;
  const double missing = std::max(double{options.sigma} * options.sigma - present * present, 0.01);
  return gaussian(std::sqrt(missing));
}

std::vector<Blur> level_blurs(const Blur& to_first, const Options& options) {
  const double ratio = std::exp2(1.0 / options.layers);
  std::vector<Blur> blurs{to_first};
  for (int level = 1; level < options.layers + kExtraLevels; ++level) {
    const double before = options.sigma * std::pow(ratio, level - 1);
    blurs.push_back(convolve(blurs.back(), gaussian(before * std::sqrt(ratio * ratio - 1))));
  }
  return blurs;
}

// Six times as much would cost parity. The fit in scale rests on second differences between levels,
// which shrink with the square of the layers.
double tolerance(int layers) { return 1e-5 * std::pow(3.0 / std::max(layers, 3), 2); }

}  // namespace cudasift::sift
