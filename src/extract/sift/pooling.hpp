#pragma once

// The descriptor of descriptor.hpp, read through a grid: within a shape, and summed over several
// window sizes (Dong and Soatto 2015). The cells lie on the grid's rows and columns, so their
// shares are constants, and each sum has one owner and a fixed order.

#include "extract/sift/descriptor.hpp"
#include "extract/sift/shape.hpp"

namespace cudasift::sift {

/// The pooled windows, in plain ones: each is the same multiple of the one before.
inline constexpr int kPooledWindows = 3;
inline constexpr float kSmallestWindow = 0.9F;
inline constexpr float kWindowGrowth = 1.6F;

/// How many times further than a plain descriptor's these options may read. That covers what
/// `find_shape` reads too.
inline float most_growth(const Options& options) {
  const auto largest =
      static_cast<float>(kSmallestWindow * std::pow(kWindowGrowth, kPooledWindows - 1));
  const float size = options.pooling ? largest : 1;
  if (!options.affine_shapes) return size;
  return greater(size, kShapeReach / (kReachInCells * 2 * kCellPerSize)) *
         std::sqrt(kMostElongation);
}

/// The memory that one keypoint's lanes share.
class GridDescriber {
 public:
  /// Returns the keypoint's shape and, if they are wanted, fills in `sums`. Those are zeros for a
  /// keypoint that is not valid or sees no gradient.
  template <class Lanes>
  CUDASIFT_HD Shape describe(const Lanes& lanes, const Plan& plan, float* pyramid,
                             const Keypoint& keypoint, bool with_sums) {
    const Options& options = plan.options;
    const Neighbourhood around(plan, pyramid, keypoint);
    const Shape shape =
        options.affine_shapes && around.is_valid ? find_shape(lanes, around, grid_) : Shape{};
    if (!with_sums) return shape;

    lanes.template for_each<kCells * kDirectionBins, Grid::kSide>(
        [this](int line, int column) { columns_[line][column] = 0; });
    const Shape frame = compose(shape, turn_by(keypoint.angle));
    const int windows = !around.is_valid ? 0 : options.pooling ? kPooledWindows : 1;
    float size = options.pooling ? kSmallestWindow : 1;
    for (int window = 0; window < windows; ++window, size *= kWindowGrowth)
      add_window(lanes, around, frame, size);

    lanes.template for_each<kCells, kDirectionBins>([this](int row, int bin) {
      float cells[kCells] = {};
      share_out([&](int column) { return columns_[row * kDirectionBins + bin][column]; }, cells);
      CUDASIFT_UNROLL
      for (int cell = 0; cell < kCells; ++cell)
        sums[(row * kCells + cell) * kDirectionBins + bin] = cells[cell];
    });
    return shape;
  }

  alignas(16) float sums[kDescriptorBytes];

 private:
  /// In cells. The last quarter of a cell has too little weight to be worth its samples.
  static constexpr float kReach = kReachInCells - 0.25F;

  /// Shares `value(i)`, of each gradient along a row or column, among that line's cells.
  template <class Value>
  CUDASIFT_HD static void share_out(const Value& value, float (&cells)[kCells]) {
    CUDASIFT_UNROLL
    for (int i = 0; i < Grid::kGradients; ++i) {
      const float amount = value(i);
      const float place =
          static_cast<float>(2 * i + 1 - Grid::kGradients) * kReach / Grid::kGradients;
      CUDASIFT_UNROLL
      for (int cell = 0; cell < kCells; ++cell) {
        const float share = 1 - std::fabs(place - (static_cast<float>(cell) - (kCells - 1) / 2.F));
        if (share > 0) cells[cell] += share * amount;
      }
    }
  }

  template <class Lanes>
  CUDASIFT_HD void add_window(const Lanes& lanes, const Neighbourhood& around, const Shape& frame,
                              float size) {
    constexpr float kSigmaInCells = 2;
    // On a flat window only rounding votes, and it must not be scaled up.
    constexpr float kNoise = 0.05F;
    constexpr float kHalfTurn = kDirectionBins / 2.F;

    grid_.sample(lanes, around, around.level(size), frame, kReach * 2 * kCellPerSize * size);
    const auto prepare_vote = [this](int row, int column) {
      const Gradient gradient = grid_.gradient(row, column);
      const float weight = gradient.magnitude() * Grid::fade(row, column, kSigmaInCells / kReach);
      directions_[row][column] = direction<kDirectionBins>(gradient.x, gradient.y);
      weights_[row][column] = weight;
      return Moments{weight, 0, 0};
    };
    const float total = lanes.template sum<Grid::kGradients, Grid::kSide>(prepare_vote).xx;
    if (!(total > kNoise)) return;

    // Each window has the same say, whatever its contrast.
    const float scale = 1 / total;
    lanes.template for_each<kDirectionBins, Grid::kSide>([=, this](int bin, int column) {
      // A bin's centre is half a turn from the opposite one's, either way, so nothing has to wrap.
      const float opposite = static_cast<float>(bin) - kHalfTurn;
      const auto vote = [&](int row) {
        const float one_way = std::fabs(directions_[row][column] - opposite);
        return weights_[row][column] * greater(1 - std::fabs(one_way - kHalfTurn), 0.F);
      };
      float cells[kCells] = {};
      share_out(vote, cells);
      CUDASIFT_UNROLL
      for (int cell = 0; cell < kCells; ++cell)
        columns_[cell * kDirectionBins + bin][column] += scale * cells[cell];
    });
  }

  Grid grid_;
  float directions_[Grid::kGradients][Grid::kSide];
  float weights_[Grid::kGradients][Grid::kSide];
  /// For each row of cells and each bin, the sum of each column. The padding spares the banks.
  float columns_[kCells * kDirectionBins][Grid::kSide + 1];
};

}  // namespace cudasift::sift
