#pragma once

#include <cuda_runtime.h>

#include <cstddef>

#include "runtime/cuda/checks.hpp"

namespace cudasift::gpu {

inline constexpr int kWarpSize = 32;
inline constexpr unsigned kWholeWarp = 0xFFFFFFFFU;

struct LaunchShape {
  dim3 blocks;
  dim3 threads;
  std::size_t shared_bytes = 0;
  /// Lets the kernel start before the last one ends. It must call follow_previous_kernel first.
  bool chained = false;
};

/// Waits for the stream's previous kernel. A chained kernel is made ready while that one
/// drains, which hides the gap between them (programmatic dependent launch).
__device__ inline void follow_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaGridDependencySynchronize();
#endif
}

/// Lets the next chained kernel's blocks move in as this one's leave, once all of those have begun.
/// They still wait in follow_previous_kernel.
__device__ inline void admit_next_kernel() {
#if __CUDA_ARCH__ >= 900
  cudaTriggerProgrammaticLaunchCompletion();
#endif
}

/// Returns a value that all lanes of the warp share, in a way that tells the compiler so.
__device__ inline int uniform(int value) { return __shfl_sync(kWholeWarp, value, 0); }

/// `dividend / divisor` in a few instructions; exact for a dividend below 2^20.
__device__ inline int small_quotient(int dividend, int divisor) {
  return static_cast<int>(__fdividef(dividend + 0.5F, divisor));
}

/// Unlike `<<<>>>` with cudaGetLastError, this never reports an earlier error of the caller's.
template <class... Parameters, class... Arguments>
void launch(const char* name, void (*kernel)(Parameters...), const LaunchShape& shape,
            cudaStream_t stream, const Arguments&... arguments) {
  cudaLaunchAttribute chain{};
  chain.id = cudaLaunchAttributeProgrammaticStreamSerialization;
  chain.val.programmaticStreamSerializationAllowed = 1;
  const cudaLaunchConfig_t config{shape.blocks, shape.threads, shape.shared_bytes,
                                  stream,       &chain,        shape.chained ? 1U : 0U};
  check(cudaLaunchKernelEx(&config, kernel, arguments...), name);
}

template <class... Parameters>
void load_kernel(void (*kernel)(Parameters...)) {
  load_kernel(reinterpret_cast<const void*>(kernel));
}

}  // namespace cudasift::gpu
