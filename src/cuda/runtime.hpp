#pragma once

// Checked calls and owners for the CUDA runtime.

#include <cuda_runtime_api.h>

#include <exception>
#include <memory>
#include <optional>

#include <cudasift/buffer.hpp>

#include "core/gpu.hpp"

/// Throws a typed error that quotes `call` if it fails.
#define CUDASIFT_CHECK(call) ::cudasift::gpu::check((call), #call)

namespace cudasift::gpu {

void check(cudaError_t error, const char* call);

/// Throws DeviceUnavailable, with the reason, unless this GPU exists.
void require_device(int device);

/// Loads a kernel on the current device now, since a lazy load at its first launch may wait for
/// the whole device. Throws DeviceUnavailable if this build has no code for the card.
void load_kernel(const void* kernel);

int current_device();
int device_attribute(cudaDeviceAttr attribute, int device);

/// Where `pointer` lives. Throws InvalidArgument, naming `argument`, for another GPU's memory.
Memory locate(const void* pointer, int device, const char* argument);

bool is_capturing(cudaStream_t stream);

/// Makes a device current, and restores the caller's without creating a context on it.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

 private:
  std::optional<int> previous_;
};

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

struct Destroy {
  void operator()(cudaStream_t stream) const noexcept {
    clean_up_on(device, [=] { return cudaStreamDestroy(stream); });
  }
  void operator()(cudaEvent_t event) const noexcept {
    clean_up_on(device, [=] { return cudaEventDestroy(event); });
  }

  int device;
};
using OwnedStream = std::unique_ptr<CUstream_st, Destroy>;
using OwnedEvent = std::unique_ptr<CUevent_st, Destroy>;

/// A non-blocking stream on the current device.
OwnedStream make_stream();
/// An event without timing on the current device.
OwnedEvent make_event();

}  // namespace cudasift::gpu
