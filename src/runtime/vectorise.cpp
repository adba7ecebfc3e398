#include "runtime/vectorise.hpp"

#include <algorithm>
#include <cstdlib>
#include <string_view>

#include "base/require.hpp"

namespace cudasift::cpu {
namespace {

InstructionSet widest() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl")) {
    return InstructionSet::avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return InstructionSet::avx2;
#endif
  return InstructionSet::baseline;
}

}  // namespace

InstructionSet instruction_set() {
  const char* wanted = std::getenv("CUDASIFT_CPU_ISA");
  if (wanted == nullptr) return widest();
  for (auto set : {InstructionSet::baseline, InstructionSet::avx2, InstructionSet::avx512}) {
    if (std::string_view(wanted) == name(set)) return std::min(set, widest());
  }
  throw InvalidArgument(
      concat("CUDASIFT_CPU_ISA is '", wanted, "'; it must be baseline, avx2 or avx512"));
}

const char* name(InstructionSet set) {
  if (set == InstructionSet::avx512) return "avx512";
  return set == InstructionSet::avx2 ? "avx2" : "baseline";
}

}  // namespace cudasift::cpu
