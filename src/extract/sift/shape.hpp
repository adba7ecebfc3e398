#pragma once

// Affine shapes (Mikolajczyk and Schmid 2004): a keypoint's window is stretched until its gradients
// are equally strong in all directions. A shape follows from the keypoint alone, so it is not
// carried from stage to stage: the stages that need it each work it out.

#include "extract/sift/grid.hpp"

namespace cudasift::sift {

/// The most that a shape's long axis may be, in short ones.
inline constexpr float kMostElongation = 6;
/// How far the gradients that decide a shape reach, in blurs.
inline constexpr float kShapeReach = 10;

/// Adds a little of a circle to a triangular shape's ellipse. Part of any measured stretch is
/// noise, which costs more matches between like views than the full stretch gains between slanted
/// ones.
CUDASIFT_HD Shape rounder(const Shape& shape) {
  constexpr float kCircle = 0.15F;
  const float xx = shape.xx * shape.xx + kCircle;
  const float xy = shape.xx * shape.yx;
  const float yy = shape.yx * shape.yx + shape.yy * shape.yy + kCircle;
  const float area = std::sqrt(xx * yy - xy * xy);
  const float width = std::sqrt(xx / area);
  return {width, 0, xy / (area * width), 1 / width};
}

/// The shape keeps the vertical upright. Each round corrects it by what is left, and it is the last
/// that was not too long. So it is finite for any pixels, and round for a flat window.
template <class Lanes>
CUDASIFT_HD Shape find_shape(const Lanes& lanes, const Neighbourhood& around, Grid& grid) {
  // Further rounds only fit the noise.
  constexpr int kMostRounds = 3;
  constexpr float kAllButRound = 1.1F;
  constexpr float kSigma = 0.45F;

  const auto is_within = [](const Shape& s, float elongation) {
    return s.xx * s.xx + s.yx * s.yx + s.yy * s.yy <= elongation + 1 / elongation;
  };
  const Plane level = around.level(1);
  Shape shape;
  for (int round = 0; round < kMostRounds; ++round) {
    grid.sample(lanes, around, level, shape, kShapeReach);
    const Moments m = lanes.template sum<Grid::kGradients, Grid::kSide>([&](int row, int column) {
      const Gradient g = grid.gradient(row, column);
      const float weight = Grid::fade(row, column, kSigma);
      return Moments{weight * g.x * g.x, -weight * g.x * g.y, weight * g.y * g.y};
    });
    // The triangular factor of the moments' inverse, scaled to a determinant of 1.
    const float strength = std::sqrt(m.xx * m.yy - m.xy * m.xy);
    const float width = std::sqrt(m.yy / strength);
    const Shape step{width, 0, -m.xy / m.yy * width, 1 / width};
    const Shape next = compose(shape, step);
    if (!is_within(next, kMostElongation)) break;
    shape = next;
    if (is_within(step, kAllButRound)) break;
  }
  return rounder(shape);
}

/// The votes of OrientationWindow, within the keypoint's shape: calls `cast(row, column, slot,
/// weight)` for each gradient of the grid.
template <class Lanes, class Cast>
CUDASIFT_HD void vote_within_shape(const Lanes& lanes, const Neighbourhood& around, Grid& grid,
                                   const Cast& cast) {
  constexpr float kReach = 4.5F;
  constexpr float kSigma = 1.F / 3;
  grid.sample(lanes, around, around.level(1), find_shape(lanes, around, grid), kReach);
  lanes.template for_each<Grid::kGradients, Grid::kSide>([&](int row, int column) {
    const Gradient gradient = grid.gradient(row, column);
    cast(row, column, vote_slot(gradient), gradient.magnitude() * Grid::fade(row, column, kSigma));
  });
}

}  // namespace cudasift::sift
