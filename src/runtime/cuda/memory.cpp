#include <array>

#include "base/require.hpp"
#include "runtime/cuda/checks.hpp"
#include "runtime/cuda/driver.hpp"

namespace cudasift::gpu {

std::size_t free_memory(int device) {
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
  cudaError_t error = cudaSuccess;
  if (memory == Memory::pinned) {
    error = cudaHostAlloc(&data, bytes, cudaHostAllocPortable);
  } else {
    error = memory == Memory::managed ? cudaMallocManaged(&data, bytes) : cudaMalloc(&data, bytes);
  }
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

// The runtime's form of this query may create a context on the caller's current device.
Location locate(const void* pointer) {
  unsigned type = 0;
  unsigned is_managed = 0;
  int device = 0;
  std::array keys{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, keys.size()> values{&type, &is_managed, &device};
  CUDASIFT_DRIVER(cuPointerGetAttributes, keys.size(), keys.data(), values.data(),
                  reinterpret_cast<CUdeviceptr>(pointer));
  if (is_managed != 0) return {Memory::managed, device};
  if (type == CU_MEMORYTYPE_DEVICE) return {Memory::device, device};
  return {type == CU_MEMORYTYPE_HOST ? Memory::pinned : Memory::host};
}

void enqueue_copy(void* destination, const void* source, std::size_t bytes, Stream stream) {
  CUDASIFT_CHECK(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream));
}

void copy(void* destination, const void* source, std::size_t bytes, int device, Stream stream) {
  const DeviceScope scope(device);
  require(!is_capturing(stream), "a waiting call cannot be captured in a graph");
  enqueue_copy(destination, source, bytes, stream);
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
}

}  // namespace cudasift::gpu
