#pragma once

#include <vector>

#include "cpu/vectorise.hpp"
#include "sift/extremum.hpp"

namespace cudasift::cpu {

/// Appends one keypoint for each dominant direction around the extremum.
void orient(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
            const sift::Extremum& extremum, std::vector<Keypoint>& keypoints);

}  // namespace cudasift::cpu
