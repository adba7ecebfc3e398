#pragma once

// What device-neutral code needs of CUDA. cuda/platform.cpp implements it, and cuda/absent.cpp
// does in a build without nvcc.

#include <cstddef>

#include <cudasift/buffer.hpp>

namespace cudasift::gpu {

int device_count();
DeviceInfo device_info(int device);
/// Creates the device's context.
std::size_t free_memory(int device);

/// Pinned, device or managed memory.
void* allocate(std::size_t bytes, int device, Memory memory);
void release(void* data, int device, Memory memory) noexcept;

/// Copies in any direction on `stream`, and waits for it.
void copy(void* destination, const void* source, std::size_t bytes, int device, Stream stream);
/// Copies from the host into memory that no stream uses yet, without touching the caller's streams.
void initialise(void* destination, const void* source, std::size_t bytes, int device);

}  // namespace cudasift::gpu
