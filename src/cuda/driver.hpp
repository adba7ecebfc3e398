#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

namespace cudasift::gpu {

/// A function of the driver, or null.
/// Linking the driver would stop the library from loading where there is none.
template <class Function>
Function* driver_function(const char* name) {
  void* function = nullptr;
#if CUDART_VERSION >= 12050
  cudaGetDriverEntryPointByVersion(name, &function, 12000, cudaEnableDefault);
#else
  cudaGetDriverEntryPoint(name, &function, cudaEnableDefault);
#endif
  return reinterpret_cast<Function*>(function);
}

}  // namespace cudasift::gpu
