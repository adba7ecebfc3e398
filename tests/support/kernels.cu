#include "support/kernels.hpp"

#include <cstdint>

#include "support/streams.hpp"

namespace cudasift::test {
namespace {

__device__ std::uint64_t nanoseconds() {
  std::uint64_t now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__global__ void hold(volatile HoldFlags* flags) {
  constexpr std::uint64_t kPatience = 5'000'000'000;
  const std::uint64_t start = nanoseconds();
  while (!flags->released) {
    if (nanoseconds() - start > kPatience) {
      flags->gave_up = true;
      return;
    }
  }
}

// One block, so that it is slow enough for work in the wrong order to overtake it.
__global__ void copy(char* destination, const char* source, std::size_t bytes) {
  for (std::size_t i = threadIdx.x; i < bytes; i += blockDim.x) destination[i] = source[i];
}

}  // namespace

void launch_hold(HoldFlags* flags, Stream stream) {
  // Loading a kernel on its first launch may wait for the device, so it must precede the hold.
  cudaFuncAttributes attributes;
  check(cudaFuncGetAttributes(&attributes, copy));
  hold<<<1, 1, 0, stream>>>(flags);
  check(cudaGetLastError());
}

void launch_copy(void* destination, const void* source, std::size_t bytes, Stream stream) {
  const cudaLaunchConfig_t config{1, 256, 0, stream, nullptr, 0};
  check(cudaLaunchKernelEx(&config, copy, static_cast<char*>(destination),
                           static_cast<const char*>(source), bytes));
}

}  // namespace cudasift::test
