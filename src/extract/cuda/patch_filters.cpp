#include "extract/cuda/patch_filters.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <array>
#include <numeric>
#include <optional>

#include "extract/cuda/filter_tables.hpp"
#include "extract/sift/blurs.hpp"
#include "extract/sift/extremum.hpp"

namespace cudasift::gpu {
namespace {

using sift::Blur;

static_assert(patch_reach(kCoarsest) + 1 <= sift::kCubeReach);

// Pixel i of the plane has the weight at `reach + 2i - x` in pixel x of the level.
using Weights = std::vector<float>;

// The pyramid's own filter. Past the image's edge a patch repeats the last pixel, which is what
// doubling does only for the first pixel beyond it, so a wider filter will not do.
std::optional<Weights> weights_from_image(const Options& options) {
  constexpr int kReach = patch_reach(kFinest);
  const sift::FilterBank bank(options, 1);
  if (!options.double_image || bank.sets[sift::kFirst].radius > sift::kBorder) return std::nullopt;
  const sift::Filter& filter = bank.sets[sift::kDoubling].levels[0];
  Weights weights(2 * kReach + 1);
  for (int phase = 0; phase < 2; ++phase) {
    for (int tap = 0; tap < filter.taps; ++tap) {
      const float weight = bank.weights[filter.offset + phase * filter.taps + tap];
      if (weight != 0) weights.at(kReach + 2 * (tap - filter.lead) + phase) = weight;
    }
  }
  return weights;
}

// An edge from 0 to 1 after this blur, centred `shift` past the middle of `length` pixels.
Eigen::VectorXd blurred_edge(const Blur& blur, int shift, int length) {
  Eigen::VectorXd edge = Eigen::VectorXd::Zero(length);
  std::ranges::copy(blur, edge.begin() + length / 2 + shift - sift::radius(blur));
  std::partial_sum(edge.begin(), edge.end(), edge.begin());
  return edge;
}

// The weights that best turn an edge in the base into the same edge in a coarser level. They are
// shorter than the Gaussian between the two, as they can rely on the base being smooth.
std::optional<Weights> weights_from_base(const Blur& base, const Blur& level, int reach,
                                         double tolerance) {
  constexpr double kRidge = 1e-11;  // Keeps the weights from amplifying the base's rounding.
  const int length = 2 * (sift::radius(level) + reach) + 1;
  const Eigen::VectorXd wanted = blurred_edge(level, 0, length);
  Weights weights(2 * reach + 1);
  for (int phase = 0; phase < 2; ++phase) {
    const int taps = reach + 1 - phase;
    Eigen::MatrixXd edges(length, taps);
    for (int tap = 0; tap < taps; ++tap) {
      edges.col(tap) = blurred_edge(base, phase + 2 * tap - reach, length);
    }
    Eigen::MatrixXd normal = edges.transpose().lazyProduct(edges);
    normal.diagonal().array() += kRidge;
    Eigen::VectorXd fitted = normal.ldlt().solve(edges.transpose().lazyProduct(wanted));
    fitted /= fitted.sum();
    if (!((edges.lazyProduct(fitted) - wanted).cwiseAbs().maxCoeff() <= tolerance))
      return std::nullopt;
    for (int tap = 0; tap < taps; ++tap) weights[phase + 2 * tap] = static_cast<float>(fitted[tap]);
  }
  return weights;
}

// The weight of each pixel of a patch in one of the three outputs around a site.
Halves patch_weights(const Weights& weights, PatchKind kind, int parity, int output) {
  const int size = static_cast<int>(weights.size());
  std::array<float, patch_side(kCoarsest)> row{};
  for (int pixel = 0; pixel < patch_side(kind); ++pixel) {
    const int place = size / 2 + 2 * pixel - (patch_reach(kind) + parity + output - 1);
    if (place >= 0 && place < size) row[pixel] = weights[place];
  }
  return split(row.data(), row.size());
}

// Writes the outputs of a patch's first or second level.
void fill_matrices(const Weights& weights, PatchKind kind, int level, PatchFilters& filters) {
  for (int parity = 0; parity < 2; ++parity) {
    for (int output = 0; output < 3; ++output) {
      const Halves halves = patch_weights(weights, kind, parity, output);
      const int first_lane = 4 * (level * kOutputsPerLevel + output);
      for (int pixel = 0; pixel < patch_side(kind); ++pixel) {
        auto& pairs =
            filters.matrices[kind][parity].lanes[first_lane + pixel % 4].weights[pixel / 8];
        for (const int part : {0, 1}) pairs[part][pixel / 4 % 2] = halves[part][pixel];
      }
    }
  }
}

}  // namespace

PatchFilters::PatchFilters(const Options& options) {
  // Given keypoints may name the remade levels, which are then built where the others were.
  const int layers = options.layers;
  if (layers < sift::kExtraLevels) return;

  if (const auto finest = weights_from_image(options)) {
    fill_matrices(*finest, kFinest, 0, *this);
    remade.bits |= 1;
  }
  const std::vector<Blur> blurs = sift::level_blurs(sift::gaussian(options.sigma), options);
  const auto from_base = [&](int level, PatchKind kind) {
    return weights_from_base(blurs[layers], blurs[level], patch_reach(kind),
                             sift::tolerance(layers));
  };
  const auto coarser = from_base(layers + 1, kCoarser);
  const auto coarsest = from_base(layers + 2, kCoarsest);
  if (coarser && coarsest) {
    fill_matrices(*coarser, kCoarser, 0, *this);
    fill_matrices(*coarser, kCoarsest, 0, *this);
    fill_matrices(*coarsest, kCoarsest, 1, *this);
    remade.bits |= 3U << (layers + 1);
  }
}

}  // namespace cudasift::gpu
