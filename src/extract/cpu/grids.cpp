#include "extract/cpu/grids.hpp"

namespace cudasift::cpu {
namespace {

// The Lanes of sift/grid.hpp on one thread: a row's columns go through vectors.
struct VectorLanes {
  template <int Rows, int Columns, class Body>
  static void for_each(const Body body) {
    for (int row = 0; row < Rows; ++row) {
#ifndef __clang__
#pragma GCC ivdep
#endif
      for (int column = 0; column < Columns; ++column) body(row, column);
    }
  }

  template <int Rows, int Columns, class Term>
  static sift::Moments sum(const Term term) {
    float xx[Columns] = {};
    float xy[Columns] = {};
    float yy[Columns] = {};
    for_each<Rows, Columns>([&](int row, int column) {
      const sift::Moments moments = term(row, column);
      xx[column] += moments.xx;
      xy[column] += moments.xy;
      yy[column] += moments.yy;
    });
    sift::Moments total{};
    for (int column = 0; column < Columns; ++column) total += {xx[column], xy[column], yy[column]};
    return total;
  }
};

}  // namespace

Description describe_through_grids(InstructionSet instruction_set, const sift::Plan& plan,
                                   float* pyramid, const Keypoint& keypoint, bool with_descriptor) {
  Shape shape;
  std::uint8_t bytes[kDescriptorBytes] = {};
  vectorise(instruction_set, [&](auto /*vector_width*/) {
    sift::GridDescriber describer;
    shape = describer.describe(VectorLanes(), plan, pyramid, keypoint, with_descriptor);
    const auto all_here = [](float value) { return value; };
    if (with_descriptor) sift::quantise(describer.sums, 0, plan.options.root_sift, all_here, bytes);
  });
  return {std::to_array(bytes), shape};
}

void vote_within_shape(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
                       const Keypoint& keypoint, float (&votes)[sift::kVoteSlots]) {
  using sift::Grid;
  int slots[Grid::kGradients][Grid::kSide];
  float weights[Grid::kGradients][Grid::kSide];
  vectorise(instruction_set, [&](auto /*vector_width*/) {
    Grid grid;
    sift::vote_within_shape(VectorLanes(), {plan, pyramid, keypoint}, grid,
                            [&](int row, int column, int slot, float weight) {
                              slots[row][column] = slot;
                              weights[row][column] = weight;
                            });
  });
  for (int row = 0; row < Grid::kGradients; ++row) {
    for (int column = 0; column < Grid::kGradients; ++column)
      votes[slots[row][column]] += weights[row][column];
  }
}

}  // namespace cudasift::cpu
