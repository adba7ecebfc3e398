// Stands in for cuda/ in a build without nvcc. No object on a GPU can come to exist there, so the
// functions that would work on one are never reached.

#include "base/require.hpp"
#include "runtime/gpu.hpp"

namespace cudasift::gpu {
namespace {

[[noreturn]] void refuse(int device = 0) {
  throw DeviceUnavailable(
      concat("cuda:", device, " is not available: cudasift was built without CUDA"));
}

}  // namespace

// NOLINTBEGIN(performance-trivially-destructible)
int device_count() { return 0; }
int current_device() { refuse(); }
DeviceInfo device_info(int device) { refuse(device); }
bool is_supported(int) { return false; }
bool is_integrated(int device) { refuse(device); }
bool is_alive(int) noexcept { return false; }
DeviceScope::DeviceScope(int device) { refuse(device); }
DeviceScope::~DeviceScope() = default;
TraceRange::TraceRange(const char*) {}
TraceRange::~TraceRange() = default;
std::size_t free_memory(int device) { refuse(device); }
void* allocate(std::size_t, int device, Memory) { refuse(device); }
void release(void*, int, Memory) noexcept {}
Location locate(const void*) { return {}; }
void enqueue_copy(void*, const void*, std::size_t, Stream) { refuse(); }
void copy(void*, const void*, std::size_t, int device, Stream) { refuse(device); }
Stream create_stream(int device) { refuse(device); }
void destroy_stream(Stream, int) noexcept {}
void synchronize(int device, Stream) { refuse(device); }
bool is_capturing(Stream) { return false; }
Event::Event(int device, Wait) : device_(device) { refuse(device); }
void Event::record(Stream) { refuse(device_); }
void Event::precede(Stream, const DeviceScope&) { refuse(device_); }
void Event::wait() const { refuse(device_); }
bool Event::is_reached() const { refuse(device_); }
// NOLINTEND(performance-trivially-destructible)

}  // namespace cudasift::gpu
