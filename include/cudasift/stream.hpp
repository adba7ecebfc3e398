#pragma once

#include <memory>

#include <cudasift/device.hpp>

namespace cudasift {

/// Owns a non-blocking stream on a GPU. On the CPU it is the null stream, so one loop serves both
/// devices, in builds with and without CUDA. Destruction does not wait: work in flight goes on.
class CUDASIFT_API DeviceStream {
 public:
  explicit DeviceStream(Device device);

  operator Stream() const noexcept { return stream_.get(); }
  Device device() const noexcept { return stream_.get_deleter().device; }

  /// Blocks until all work on the stream has finished.
  void wait() const;

 private:
  struct CUDASIFT_API Destroy {
    Device device;
    void operator()(Stream stream) const noexcept;
  };

  std::unique_ptr<CUstream_st, Destroy> stream_;
};

}  // namespace cudasift
