#include "runtime/cuda/checks.hpp"

#include "base/require.hpp"

namespace cudasift::gpu {
namespace {

// 0 where there is no driver.
int driver_version() {
  int version = 0;
  cudaDriverGetVersion(&version);
  return version;
}

[[noreturn]] void refuse_old_driver() {
  const auto text = [](int version) { return concat(version / 1000, '.', version % 1000 / 10); };
  throw DeviceUnavailable(concat("the NVIDIA driver is too old: it supports CUDA ",
                                 text(driver_version()), ", and this build needs ",
                                 text(CUDART_VERSION)));
}

std::string explained(cudaError_t error) {
  const char* hint = "; if this process was forked from one that used CUDA, start it with 'spawn'";
  return concat(cudaGetErrorString(error), error == cudaErrorInitializationError ? hint : "");
}

}  // namespace

void check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Or the caller's next check would find our error.
  const std::string message =
      concat(call, " failed: ", cudaGetErrorName(error), " (", explained(error), ")");
  if (error == cudaErrorMemoryAllocation) throw OutOfMemory(message);
  throw CudaError(message, error);
}

int device_count() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess) return count;
  cudaGetLastError();
  if (driver_version() == 0 || error == cudaErrorNoDevice || error == cudaErrorStubLibrary)
    return 0;
  if (error == cudaErrorInsufficientDriver) refuse_old_driver();
  throw DeviceUnavailable(concat("CUDA cannot start: ", explained(error)));
}

void require_device(int device) {
  const int count = device_count();
  if (device < count) return;
  throw DeviceUnavailable(concat("cuda:", device, " is not available: ",
                                 driver_version() == 0 ? "no NVIDIA driver is installed"
                                                       : concat("CUDA sees ", count, " GPU(s)")));
}

void load_kernel(const void* kernel) {
  cudaFuncAttributes attributes{};
  const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
  if (error != cudaSuccess) cudaGetLastError();
  if (error == cudaErrorUnsupportedPtxVersion) refuse_old_driver();
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorJitCompilationDisabled) {
    const int device = current_device();
    const DeviceInfo card = device_info(device);
    throw DeviceUnavailable(concat("this build cannot run on cuda:", device, " (", card.name,
                                   ", architecture ", card.compute_capability,
                                   "): it was built for " CUDASIFT_ARCHITECTURES " (",
                                   cudaGetErrorName(error), ")"));
  }
  check(error, "cudaFuncGetAttributes");
}

int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  CUDASIFT_CHECK(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

}  // namespace cudasift::gpu
