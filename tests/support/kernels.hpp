#pragma once

// Kernels that play the caller's own work. Only for CUDA_SOURCES.

#include <cstddef>

#include <cudasift/device.hpp>

namespace cudasift::test {

struct HoldFlags {
  bool released = false;
  bool gave_up = false;
};

/// Spins until the host sets `released` in pinned memory, or for five seconds.
void launch_hold(HoldFlags* flags, Stream stream);

/// Copies with a kernel, between any memory that the GPU can address.
void launch_copy(void* destination, const void* source, std::size_t bytes, Stream stream);

}  // namespace cudasift::test
