#pragma once

#include <cudasift/features.hpp>

#include "extract/sift/plan.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::cpu {

Descriptor describe(InstructionSet instruction_set, const sift::Plan& plan, float* pyramid,
                    const Keypoint& keypoint);

}  // namespace cudasift::cpu
