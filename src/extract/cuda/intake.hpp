#pragma once

#include <array>
#include <cstddef>

#include <cudasift/buffer.hpp>

#include "runtime/copy_threads.hpp"
#include "runtime/gpu.hpp"

namespace cudasift::gpu {

/// Brings a waiting call's pageable pixels to the device. The host fills small pinned buffers in
/// turn, while the card empties the others.
class Intake {
 public:
  Intake(Device device, CopyThreads& threads);

  /// Enqueues a copy that leaves the rows packed. `source` has been read on return.
  void upload(void* target, const void* source, std::size_t pitch, std::size_t row_bytes, int rows,
              Stream stream);

 private:
  static constexpr int kSlots = 3;

  /// The pinned room that is left in the present slot, or else in the next.
  std::byte* make_room(std::size_t least_bytes, Stream stream);

  Device device_;
  CopyThreads& threads_;
  Buffer slots_;  // Empty until it is needed.
  std::array<Event, kSlots> emptied_;
  int slot_ = 0;
  std::size_t used_ = 0;  // In the present slot, which small images share.
};

}  // namespace cudasift::gpu
