#pragma once

#include <cudasift/device.hpp>

namespace cudasift::demo {

/// A non-blocking stream on a GPU, and nothing on the CPU: one loop then serves both devices, in
/// builds with and without CUDA.
class WorkStream {
 public:
  /// Makes a GPU the current device.
  explicit WorkStream(Device device);
  WorkStream(const WorkStream&) = delete;
  WorkStream& operator=(const WorkStream&) = delete;
  ~WorkStream();

  operator Stream() const { return stream_; }
  void wait() const;

 private:
  Stream stream_ = nullptr;
};

}  // namespace cudasift::demo
