#pragma once

#include <cstddef>
#include <functional>
#include <memory>

#include <cudasift/buffer.hpp>

namespace cudasift::gpu {

/// The CUDA calls behind a Runner, for one GPU. Destruction waits for the work in flight.
class Queue {
 public:
  virtual ~Queue() = default;

  /// Throws InvalidArgument, naming `argument`, for another GPU's memory.
  virtual Memory locate(const void* pointer, const char* argument) const = 0;
  virtual Stream private_stream() const = 0;

  /// Calls `work` with the GPU current. What it puts on `stream` follows this queue's earlier work.
  virtual void enqueue(const char* name, Stream stream, const std::function<void()>& work) = 0;
  /// Inside `work`: copies pageable bytes, which have been read on return.
  virtual void upload(void* destination, const void* source, std::size_t bytes, Stream stream) = 0;
  /// Blocks until this queue's work has finished.
  virtual void wait() = 0;
};

std::unique_ptr<Queue> make_queue(int device);

}  // namespace cudasift::gpu
