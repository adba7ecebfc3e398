#include "core/gpu.hpp"
#include "core/require.hpp"
#include "cuda/runtime.hpp"

namespace cudasift {

bool built_with_cuda() noexcept { return true; }

namespace gpu {
namespace {

std::string version_text(int version) { return concat(version / 1000, '.', version % 1000 / 10); }

cudaError_t try_allocate(void** data, std::size_t bytes, Memory memory) {
  if (memory == Memory::pinned) return cudaHostAlloc(data, bytes, cudaHostAllocPortable);
  return memory == Memory::managed ? cudaMallocManaged(data, bytes) : cudaMalloc(data, bytes);
}

}  // namespace

int device_count() {
  int count = 0;
  const cudaError_t error = cudaGetDeviceCount(&count);
  if (error == cudaSuccess) return count;
  cudaGetLastError();
  int driver = 0;
  cudaDriverGetVersion(&driver);
  if (driver == 0 || error == cudaErrorNoDevice || error == cudaErrorStubLibrary) return 0;
  if (error == cudaErrorInsufficientDriver) {
    throw DeviceUnavailable(concat("the NVIDIA driver is too old: it supports CUDA ",
                                   version_text(driver), ", and this build needs ",
                                   version_text(CUDART_VERSION)));
  }
  throw DeviceUnavailable(concat("CUDA cannot start: ", cudaGetErrorString(error)));
}

DeviceInfo device_info(int device) {
  require_device(device);
  cudaDeviceProp properties{};
  CUDASIFT_CHECK(cudaGetDeviceProperties(&properties, device));
  return {properties.name, properties.totalGlobalMem, 10 * properties.major + properties.minor};
}

std::size_t free_memory(int device) {
  require_device(device);
  const DeviceScope scope(device);
  std::size_t free = 0;
  std::size_t total = 0;
  CUDASIFT_CHECK(cudaMemGetInfo(&free, &total));
  return free;
}

void* allocate(std::size_t bytes, int device, Memory memory) {
  require_device(device);
  const DeviceScope scope(device);
  void* data = nullptr;
  const cudaError_t error = try_allocate(&data, bytes, memory);
  if (error == cudaErrorMemoryAllocation) {
    cudaGetLastError();
    throw OutOfMemory(concat("out of ", memory == Memory::pinned ? "pinned " : "",
                             "memory on cuda:", device, ": ", bytes, " bytes are needed"));
  }
  check(error, "allocating memory");
  return data;
}

void release(void* data, int device, Memory memory) noexcept {
  clean_up_on(device,
              [=] { return memory == Memory::pinned ? cudaFreeHost(data) : cudaFree(data); });
}

void copy(void* destination, const void* source, std::size_t bytes, int device, Stream stream) {
  const DeviceScope scope(device);
  CUDASIFT_CHECK(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream));
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
}

void initialise(void* destination, const void* source, std::size_t bytes, int device) {
  const DeviceScope scope(device);
  copy(destination, source, bytes, device, make_stream().get());
}

}  // namespace gpu
}  // namespace cudasift
