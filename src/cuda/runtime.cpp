#include "cuda/runtime.hpp"

#include "core/gpu.hpp"
#include "core/require.hpp"
#include "cuda/driver.hpp"

namespace cudasift::gpu {
namespace {

bool has_context(int device) {
  static auto* const get_state =
      driver_function<decltype(cuDevicePrimaryCtxGetState)>("cuDevicePrimaryCtxGetState");
  unsigned flags = 0;
  int active = 1;
  if (get_state != nullptr) get_state(device, &flags, &active);
  return active != 0;
}

// Leaves the thread with no context, as it was before its first CUDA call.
void unbind_context() {
  static auto* const set_current = driver_function<decltype(cuCtxSetCurrent)>("cuCtxSetCurrent");
  if (set_current != nullptr) set_current(nullptr);
}

}  // namespace

void check(cudaError_t error, const char* call) {
  if (error == cudaSuccess) return;
  cudaGetLastError();  // Or the caller's next check would find our error.
  throw CudaError(
      concat(call, " failed: ", cudaGetErrorName(error), " (", cudaGetErrorString(error), ")"),
      error);
}

void require_device(int device) {
  const int count = device_count();
  if (device < count) return;
  int driver = 0;
  cudaDriverGetVersion(&driver);
  throw DeviceUnavailable(concat(
      "cuda:", device, " is not available: ",
      driver == 0 ? "no NVIDIA driver is installed" : concat("CUDA sees ", count, " GPU(s)")));
}

void load_kernel(const void* kernel) {
  cudaFuncAttributes attributes{};
  const cudaError_t error = cudaFuncGetAttributes(&attributes, kernel);
  if (error == cudaErrorNoKernelImageForDevice || error == cudaErrorInvalidDeviceFunction ||
      error == cudaErrorUnsupportedPtxVersion || error == cudaErrorJitCompilationDisabled) {
    cudaGetLastError();
    const int device = current_device();
    const DeviceInfo card = device_info(device);
    throw DeviceUnavailable(concat("this build cannot run on cuda:", device, " (", card.name,
                                   ", architecture ", card.compute_capability,
                                   "): it was built for " CUDASIFT_ARCHITECTURES " (",
                                   cudaGetErrorName(error), ")"));
  }
  check(error, "cudaFuncGetAttributes");
}

int current_device() {
  int device = 0;
  CUDASIFT_CHECK(cudaGetDevice(&device));
  return device;
}

int device_attribute(cudaDeviceAttr attribute, int device) {
  int value = 0;
  CUDASIFT_CHECK(cudaDeviceGetAttribute(&value, attribute, device));
  return value;
}

Memory locate(const void* pointer, int device, const char* argument) {
  cudaPointerAttributes attributes{};
  CUDASIFT_CHECK(cudaPointerGetAttributes(&attributes, pointer));
  switch (attributes.type) {
    case cudaMemoryTypeDevice:
      require(attributes.device == device, argument, " is on cuda:", attributes.device,
              ", not on cuda:", device);
      return Memory::device;
    case cudaMemoryTypeManaged:
      return Memory::managed;
    case cudaMemoryTypeHost:
      return Memory::pinned;
    default:
      return Memory::host;
  }
}

bool is_capturing(cudaStream_t stream) {
  cudaStreamCaptureStatus status{};
  CUDASIFT_CHECK(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

DeviceScope::DeviceScope(int device) {
  const int current = current_device();
  if (current != device) previous_ = current;
  CUDASIFT_CHECK(cudaSetDevice(device));
}

DeviceScope::~DeviceScope() {
  if (!previous_) return;
  // cudaSetDevice creates a context, so a current device without one can only be the default, 0.
  if (*previous_ != 0 || has_context(0)) {
    cudaSetDevice(*previous_);
  } else {
    unbind_context();
  }
}

OwnedStream make_stream() {
  cudaStream_t stream = nullptr;
  CUDASIFT_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, Destroy{current_device()}};
}

OwnedEvent make_event() {
  cudaEvent_t event = nullptr;
  CUDASIFT_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming));
  return {event, Destroy{current_device()}};
}

}  // namespace cudasift::gpu
