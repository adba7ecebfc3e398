#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include <cudasift/buffer.hpp>
#include <cudasift/stream.hpp>

#include "runtime/gpu.hpp"

namespace cudasift {

/// The memory that an extractor, a matcher or an estimator works in, on either kind of device. A
/// Call puts its uses in order, and destruction waits for them.
///
/// Enqueuing calls use the reservation, which only `reserve` and `adopt` change. A waiting call
/// that needs more gets a second block, so it never moves or loses what a graph or a later call
/// needs.
class Workspace {
 public:
  /// Throws DeviceUnavailable for an absent GPU.
  explicit Workspace(Device device);
  Workspace(const Workspace&) = delete;
  Workspace& operator=(const Workspace&) = delete;
  ~Workspace();

  Device device() const { return private_stream_.device(); }
  Stream private_stream() const { return private_stream_; }

  /// Never shrinks. Keeps the old reservation if it throws.
  void reserve(std::size_t bytes);
  /// Makes the caller's `bytes` the reservation. Throws InvalidArgument for fewer than `needed`.
  void adopt(void* memory, std::size_t bytes, std::size_t needed);
  void* reservation() const { return reservation_; }
  std::size_t reserved_bytes() const { return reserved_bytes_; }

  /// For a waiting call: at least `bytes`. Growth blocks the device, so it adds `slack` more.
  void* room_for(std::size_t bytes, std::size_t slack = 0);
  /// The most that `room_for` gives without growing.
  std::size_t held_bytes() const;
  /// The most that it can give within `memory_limit`, where 0 means half of what is free now.
  std::size_t obtainable_bytes(std::size_t memory_limit) const;
  /// For a waiting call: at least `bytes` that the device writes and the host reads.
  void* results_for(std::size_t bytes);

 private:
  friend class Call;

  void wait() const;
  void replace_reservation(Buffer owned, void* memory, std::size_t bytes);

  DeviceStream private_stream_;
  std::optional<gpu::Event> last_use_;  // Empty on the CPU.
  void* reservation_ = nullptr;
  std::size_t reserved_bytes_ = 0;
  Buffer owned_reservation_;
  bool is_in_a_graph_ = false;
  std::vector<Buffer> kept_for_graphs_;  // Earlier reservations, which a graph may still replay in.
  Buffer second_block_;
  Buffer results_;
};

/// Where `pointer` lives, for work on `device`. The CPU goes by what the caller has `claimed`.
/// Throws InvalidArgument, naming `argument`, if it is null, unaligned, or out of the device's
/// reach.
Memory locate(Device device, const void* pointer, std::size_t alignment, Memory claimed,
              const char* argument);

/// As `locate`, and refuses pageable memory for a GPU.
void require_writable(Device device, const void* pointer, std::size_t alignment, Memory claimed,
                      const char* argument);

}  // namespace cudasift
