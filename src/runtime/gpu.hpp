#pragma once

// What device-neutral code needs of CUDA. The files in cuda/ implement it, and no_gpu.cpp does in a
// build without nvcc. A function that takes no `device` works on the current one.

#include <cstddef>
#include <memory>

#include <cudasift/buffer.hpp>

struct CUctx_st;
struct CUevent_st;

namespace cudasift::gpu {

#ifdef CUDASIFT_CUDA  // Defined for the files of cudasift::cudasift alone.
inline constexpr bool kIsBuilt = true;
#else
inline constexpr bool kIsBuilt = false;
#endif

int device_count();
int current_device();
DeviceInfo device_info(int device);
/// Whether this library's kernels can run on such a card at all.
bool is_supported(int device);
/// Whether the card has no memory of its own, and uses the host's.
bool is_integrated(int device);
/// False after an error that CUDA does not survive.
bool is_alive(int device) noexcept;

/// Makes a device's primary context current, and afterwards restores the caller's context without
/// creating one.
class DeviceScope {
 public:
  explicit DeviceScope(int device);
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope();

  /// Whether the caller had a context of its own current on this device.
  bool hides_callers_context() const;

 private:
  CUctx_st* callers_context_ = nullptr;
  bool changed_device_ = false;
};

/// Names a call in Nsight's timeline.
struct TraceRange {
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();
};

/// Creates the device's context.
std::size_t free_memory(int device);
/// Pinned, device or managed memory.
void* allocate(std::size_t bytes, int device, Memory memory);
void release(void* data, int device, Memory memory) noexcept;

struct Location {
  Memory memory = Memory::host;
  int device = 0;  ///< The GPU that holds it, if it is device or managed memory.
};
/// Where `pointer` lives. Creates no context.
Location locate(const void* pointer);

/// Copies in any direction.
void enqueue_copy(void* destination, const void* source, std::size_t bytes, Stream stream);
/// The same on any device, and waits for the stream.
void copy(void* destination, const void* source, std::size_t bytes, int device, Stream stream);

Stream create_stream(int device);
void destroy_stream(Stream stream, int device) noexcept;
void synchronize(int device, Stream stream);
bool is_capturing(Stream stream);

/// How a thread waits for the card. Spinning ends sooner, and sleeping leaves the core to others.
enum class Wait { spin, sleep };

/// A point in a stream's work. Until it is recorded, it counts as reached.
class Event {
 public:
  explicit Event(int device, Wait wait = Wait::spin);

  void record(Stream stream);
  /// Makes the work that is put on `stream` from now on wait for this point. Throws InvalidArgument
  /// for a stream of another context, on which this library's work cannot run.
  void precede(Stream stream, const DeviceScope& scope);
  /// Blocks until the point is reached.
  void wait() const;
  bool is_reached() const;

 private:
  int device_;
  std::shared_ptr<CUevent_st> event_;
};

}  // namespace cudasift::gpu
