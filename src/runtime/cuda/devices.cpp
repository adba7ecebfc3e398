#include <cudasift/stream.hpp>

#include "runtime/cuda/checks.hpp"
#include "runtime/cuda/driver.hpp"

namespace cudasift::gpu {
namespace {

int compute_capability(int device) {
  return 10 * device_attribute(cudaDevAttrComputeCapabilityMajor, device) +
         device_attribute(cudaDevAttrComputeCapabilityMinor, device);
}

bool has_context(int device) {
  unsigned flags = 0;
  int active = 1;
  CUDASIFT_DRIVER(cuDevicePrimaryCtxGetState, device, &flags, &active);
  return active != 0;
}

}  // namespace

int current_device() {
  int device = 0;
  CUDASIFT_CHECK(cudaGetDevice(&device));
  return device;
}

DeviceInfo device_info(int device) {
  require_device(device);
  cudaDeviceProp properties{};
  CUDASIFT_CHECK(cudaGetDeviceProperties(&properties, device));
  return {properties.name, properties.totalGlobalMem, compute_capability(device)};
}

bool is_supported(int device) { return compute_capability(device) >= 75; }
bool is_integrated(int device) { return device_attribute(cudaDevAttrIntegrated, device) != 0; }

bool is_alive(int device) noexcept {
  try {
    DeviceStream(Device::cuda(device)).wait();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

DeviceScope::DeviceScope(int device)
    : callers_context_(current_context()), changed_device_(current_device() != device) {
  CUDASIFT_CHECK(cudaSetDevice(device));
}

DeviceScope::~DeviceScope() {
  // A thread with no context is on device 0, where cudaSetDevice would create one if there is none.
  if (callers_context_ == nullptr && changed_device_ && has_context(0)) {
    cudaSetDevice(0);
  } else if (callers_context_ != nullptr || changed_device_) {
    CUDASIFT_DRIVER(cuCtxSetCurrent, callers_context_);
  }
}

bool DeviceScope::hides_callers_context() const {
  return !changed_device_ && callers_context_ != nullptr && callers_context_ != current_context();
}

}  // namespace cudasift::gpu
