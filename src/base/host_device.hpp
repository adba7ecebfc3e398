#pragma once

#include <cstring>

// Marks maths that both back ends share. It is always inlined, so that on the CPU it takes the
// instruction set of the loop around it.
#ifdef __CUDACC__
#define CUDASIFT_HD __host__ __device__ __forceinline__
#else
#define CUDASIFT_HD [[gnu::always_inline]] inline
#endif

// Unrolls the loop that follows. The arrays that it indexes can then stay in registers.
#if defined(__CUDA_ARCH__)
#define CUDASIFT_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define CUDASIFT_UNROLL
#else
#define CUDASIFT_UNROLL _Pragma("GCC unroll 64")
#endif

namespace cudasift {

template <class T>
CUDASIFT_HD constexpr T ceil_div(T value, T divisor) {
  return (value + divisor - 1) / divisor;
}

template <class T>
CUDASIFT_HD constexpr T round_up(T value, T multiple) {
  return ceil_div(value, multiple) * multiple;
}

template <class To, class From>
CUDASIFT_HD To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof to);
  return to;
}

}  // namespace cudasift
