#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

/// Calls a function of the driver, which is looked up once. Linking the driver would stop the
/// library from loading where there is none.
#define CUDASIFT_DRIVER(name, ...)                                                       \
  [&] {                                                                                  \
    static auto* const function =                                                        \
        reinterpret_cast<decltype(name)*>(::cudasift::gpu::find_driver_function(#name)); \
    return function != nullptr ? function(__VA_ARGS__) : CUDA_ERROR_NOT_FOUND;           \
  }()

namespace cudasift::gpu {

inline void* find_driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  return function;
}

inline CUcontext current_context() {
  CUcontext context = nullptr;
  CUDASIFT_DRIVER(cuCtxGetCurrent, &context);
  return context;
}

}  // namespace cudasift::gpu
