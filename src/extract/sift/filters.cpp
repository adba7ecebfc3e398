#include "extract/sift/filters.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace cudasift::sift {
namespace {

/// Symmetric weights, with the centre in the middle.
using Kernel = std::vector<double>;

// The blur that OpenCV assumes an image has.
constexpr double kImageSigma = 0.5;

// The weight that each tail may lose. Six times as much would cost parity. The fit in scale rests
// on second differences between levels, which shrink with the square of the layers.
double tail_weight(int layers) { return 1e-5 * std::pow(3.0 / std::max(layers, 3), 2); }

int radius(const Kernel& kernel) { return static_cast<int>(kernel.size()) / 2; }

// Cut off where cv::GaussianBlur cuts it for float images.
Kernel gaussian(double sigma) {
  const int half = static_cast<int>(std::rint(8 * sigma + 1)) / 2;
  Kernel kernel;
  for (int x = -half; x <= half; ++x) kernel.push_back(std::exp(-0.5 * x * x / (sigma * sigma)));
  const double sum = std::accumulate(kernel.begin(), kernel.end(), 0.0);
  for (double& weight : kernel) weight /= sum;
  return kernel;
}

Kernel convolve(const Kernel& a, const Kernel& b) {
  Kernel product(a.size() + b.size() - 1);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < b.size(); ++j) product[i + j] += a[i] * b[j];
  }
  return product;
}

// The lost weight goes to the outermost tap, whose pixel is most like those that were cut.
Kernel trim(const Kernel& kernel, double most_lost) {
  int cut = 0;
  double tail = 0;
  while (tail + kernel[cut] < most_lost) tail += kernel[cut++];
  Kernel trimmed(kernel.begin() + cut, kernel.end() - cut);
  trimmed.front() += tail;
  trimmed.back() += tail;
  return trimmed;
}

// The kernels that take a source to each level, given the one that takes it to level 0.
std::vector<Kernel> level_kernels(Kernel kernel, const Options& options) {
  const double ratio = std::exp2(1.0 / options.layers);
  std::vector<Kernel> kernels{trim(kernel, tail_weight(options.layers))};
  for (int level = 1; level < options.layers + kExtraLevels; ++level) {
    const double before = options.sigma * std::pow(ratio, level - 1);
    kernel = convolve(kernel, gaussian(before * std::sqrt(ratio * ratio - 1)));
    kernels.push_back(trim(kernel, tail_weight(options.layers)));
  }
  return kernels;
}

Filter append_plain(const Kernel& kernel, std::vector<float>& weights) {
  const int lead = round_up(radius(kernel), 2);
  const Filter filter{lead, round_up(lead + radius(kernel) + 1, kTapStep),
                      static_cast<int>(weights.size())};
  weights.resize(filter.offset + filter.taps);
  std::copy(kernel.begin(), kernel.end(), weights.begin() + filter.offset + lead - radius(kernel));
  return filter;
}

// Doubled pixel 2i is 3/4 of source pixel i and 1/4 of i - 1; pixel 2i + 1 takes i + 1 instead.
Filter append_doubling(const Kernel& kernel, std::vector<float>& weights) {
  const int lead = round_up((radius(kernel) + 3) / 2, 2);
  const Filter filter{lead, 2 * lead, static_cast<int>(weights.size())};
  std::vector<double> even_phase(filter.taps);
  int doubled = 2 * lead - radius(kernel);
  for (const double weight : kernel) {
    even_phase[doubled / 2] += 0.75 * weight;
    even_phase[doubled / 2 + (doubled % 2 == 0 ? -1 : 1)] += 0.25 * weight;
    ++doubled;
  }
  weights.insert(weights.end(), even_phase.begin(), even_phase.end());
  weights.insert(weights.end(), even_phase.rbegin(), even_phase.rend());
  return filter;
}

FilterSet append_set(const std::vector<Kernel>& kernels, bool doubling,
                     std::vector<float>& weights) {
  FilterSet set{};
  set.doubling = doubling;
  for (std::size_t level = 0; level < kernels.size(); ++level) {
    const Filter filter = (doubling ? append_doubling : append_plain)(kernels[level], weights);
    set.levels[level] = filter;
    set.lead = std::max(set.lead, filter.lead);
    set.trail = std::max(set.trail, filter.taps - filter.lead);
    set.radius = std::max(set.radius, radius(kernels[level]));
  }
  return set;
}

}  // namespace

FilterBank::FilterBank(const Options& options) {
  const double present = options.double_image ? 2 * kImageSigma : kImageSigma;
  const double missing = std::max(double{options.sigma} * options.sigma - present * present, 0.01);
  const std::vector<Kernel> first = level_kernels(gaussian(std::sqrt(missing)), options);
  sets[kDoubling] = append_set(first, true, weights);
  sets[kFirst] = append_set(first, false, weights);
  sets[kLater] = append_set(level_kernels({1}, options), false, weights);
}

}  // namespace cudasift::sift
