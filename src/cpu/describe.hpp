#pragma once

#include <cudasift/features.hpp>

#include "cpu/vectorise.hpp"
#include "sift/plan.hpp"

namespace cudasift::cpu {

Descriptor describe(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
                    const Keypoint& keypoint);

}  // namespace cudasift::cpu
