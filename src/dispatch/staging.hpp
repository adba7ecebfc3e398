#pragma once

#include <cudasift/buffer.hpp>
#include <cudasift/image.hpp>

namespace cudasift::dispatch {

/// Pinned memory for one image. From a copy there, the upload neither waits
/// for the host nor depends on how the driver shares its staging among threads.
class Staging {
 public:
  explicit Staging(Device device) : device_(device) {}

  /// The copy, which lasts until the next call, or `given` where a copy would not help.
  ImageView stage(const ImageView& given);

 private:
  Device device_;
  Buffer pixels_;
};

}  // namespace cudasift::dispatch
