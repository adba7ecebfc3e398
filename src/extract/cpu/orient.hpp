#pragma once

#include <vector>

#include "extract/sift/extremum.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::cpu {

/// Appends one keypoint for each dominant direction around the extremum.
void orient(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
            const sift::Extremum& extremum, std::vector<Keypoint>& keypoints);

}  // namespace cudasift::cpu
