#pragma once

// Calls of the CUDA runtime that turn its errors into this library's.

#include <cuda_runtime_api.h>

#include <exception>

#include "runtime/gpu.hpp"

/// Throws a typed error that quotes `call` if it fails.
#define CUDASIFT_CHECK(call) ::cudasift::gpu::check((call), #call)

namespace cudasift::gpu {

void check(cudaError_t error, const char* call);

/// Throws DeviceUnavailable, with the reason, unless this GPU exists.
void require_device(int device);

/// Loads a kernel on the current device now, since a lazy load at its first launch may wait for
/// the whole device. Throws DeviceUnavailable if the card cannot run this build's code.
void load_kernel(const void* kernel);

int device_attribute(cudaDeviceAttr attribute, int device);

/// For destructors: calls `clean_up` with `device` current, as almost any call of the runtime
/// would give the caller's current device a context.
template <class CleanUp>
void clean_up_on(int device, CleanUp clean_up) noexcept {
  try {
    const DeviceScope scope(device);
    CUDASIFT_CHECK(clean_up());
  } catch (const std::exception&) {
    // The device is lost or the runtime has shut down, and its resources have gone with it.
  }
}

}  // namespace cudasift::gpu
