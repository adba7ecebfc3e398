// Stands in for the CUDA back end in a build without nvcc.

#include "core/backend.hpp"
#include "core/gpu.hpp"
#include "core/handover.hpp"
#include "core/queue.hpp"
#include "core/require.hpp"
#include "geometry/backend.hpp"
#include "match/backend.hpp"

namespace cudasift {

bool built_with_cuda() noexcept { return false; }

namespace gpu {
namespace {

[[noreturn]] void refuse(int device) {
  throw DeviceUnavailable(
      concat("cuda:", device, " is not available: cudasift was built without CUDA"));
}

}  // namespace

std::unique_ptr<Backend> make_backend(const Options&, int device) { refuse(device); }
int device_count() { return 0; }
DeviceInfo device_info(int device) { refuse(device); }
std::size_t free_memory(int device) { refuse(device); }
std::optional<int> holder(const void*) { return std::nullopt; }
bool is_pageable(const void*) { return true; }
StreamMark mark(Stream, std::optional<int> device) { refuse(device.value_or(0)); }
void wait_for(const StreamMark&, int device) { refuse(device); }
bool is_alive(int) noexcept { return false; }
void* allocate(std::size_t, int device, Memory) { refuse(device); }
void release(void*, int, Memory) noexcept {}
void copy(void*, const void*, std::size_t, int device, Stream) { refuse(device); }
void initialise(void*, const void*, std::size_t, int device) { refuse(device); }
std::unique_ptr<Queue> make_queue(int device) { refuse(device); }

}  // namespace gpu

std::unique_ptr<match::Backend> match::make_cuda_backend(int device) { gpu::refuse(device); }
std::unique_ptr<geometry::Backend> geometry::make_cuda_backend(int device) { gpu::refuse(device); }

}  // namespace cudasift
