#include "core/handover.hpp"

#include <array>

#include "core/require.hpp"
#include "cuda/driver.hpp"
#include "cuda/runtime.hpp"

namespace cudasift::gpu {
namespace {

// All zero for memory that the driver does not know.
struct Attributes {
  unsigned type = 0;
  unsigned managed = 0;
  int device = 0;
};

// The runtime's form of this query may create a context on the caller's current device.
Attributes attributes_of(const void* pointer) {
  static auto* const get =
      driver_function<decltype(cuPointerGetAttributes)>("cuPointerGetAttributes");
  Attributes found;
  if (pointer == nullptr || get == nullptr) return found;
  std::array keys{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                  CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  std::array<void*, keys.size()> values{&found.type, &found.managed, &found.device};
  get(keys.size(), keys.data(), values.data(), reinterpret_cast<CUdeviceptr>(pointer));
  return found;
}

}  // namespace

std::optional<int> holder(const void* pointer) {
  const Attributes found = attributes_of(pointer);
  if (found.type == CU_MEMORYTYPE_DEVICE || found.managed != 0) return found.device;
  return std::nullopt;
}

bool is_pageable(const void* pointer) { return attributes_of(pointer).type == 0; }

StreamMark mark(Stream stream, std::optional<int> device) {
  const DeviceScope scope(device ? *device : current_device());
  require(!is_capturing(stream), "stream is being captured; a dispatcher cannot join a graph");
  OwnedEvent event = make_event();
  CUDASIFT_CHECK(cudaEventRecord(event.get(), stream));
  return event;
}

void wait_for(const StreamMark& mark, int device) {
  const DeviceScope scope(device);
  CUDASIFT_CHECK(cudaEventSynchronize(mark.get()));
}

bool is_alive(int device) noexcept {
  try {
    const DeviceScope scope(device);
    CUDASIFT_CHECK(cudaStreamSynchronize(make_stream().get()));
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

}  // namespace cudasift::gpu
