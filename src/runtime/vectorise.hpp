#pragma once

// Compiles a loop once for each instruction set and picks one at run time.

#include <type_traits>

namespace cudasift::cpu {

enum class InstructionSet { baseline, avx2, avx512 };

/// The widest that this CPU has, or a narrower one named by the variable CUDASIFT_CPU_ISA.
InstructionSet instruction_set();
const char* name(InstructionSet set);

/// The floats in one vector register.
template <int N>
using VectorWidth = std::integral_constant<int, N>;

/// N floats with element-wise arithmetic, loadable from any float's address.
template <int N>
struct Floats {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attributes of a dependent alias.
  typedef float Vector __attribute__((vector_size(N * sizeof(float)), aligned(4), may_alias));

  static Vector& at(float* address) { return *reinterpret_cast<Vector*>(address); }
  static const Vector& at(const float* address) {
    return *reinterpret_cast<const Vector*>(address);
  }
};

namespace detail {

#ifdef __x86_64__
template <class Body>
[[gnu::target("avx512f,avx512bw,avx512dq,avx512vl,avx2,fma"),
  gnu::flatten]] void run_avx512(Body& body) {
  body(VectorWidth<16>());
}

template <class Body>
[[gnu::target("avx2,fma"), gnu::flatten]] void run_avx2(Body& body) {
  body(VectorWidth<8>());
}
#endif

template <class Body>
[[gnu::flatten]] void run_baseline(Body& body) {
  body(VectorWidth<4>());
}

}  // namespace detail

/// Calls `body(VectorWidth<N>())`, with everything that it calls inlined and compiled for `set`.
template <class Body>
void vectorise([[maybe_unused]] InstructionSet set, Body body) {
#ifdef __x86_64__
  if (set == InstructionSet::avx512) return detail::run_avx512(body);
  if (set == InstructionSet::avx2) return detail::run_avx2(body);
#endif
  detail::run_baseline(body);
}

}  // namespace cudasift::cpu
