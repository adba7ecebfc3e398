#pragma once

// The stages that read a keypoint's surroundings through a grid: see sift/grid.hpp.

#include "extract/sift/pooling.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::cpu {

struct Description {
  Descriptor descriptor;
  Shape shape;
};

Description describe_through_grids(InstructionSet instruction_set, const sift::Plan& plan,
                                   float* pyramid, const Keypoint& keypoint, bool with_descriptor);

/// Adds the votes for a keypoint's angles, cast within its shape.
void vote_within_shape(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
                       const Keypoint& keypoint, float (&votes)[sift::kVoteSlots]);

}  // namespace cudasift::cpu
