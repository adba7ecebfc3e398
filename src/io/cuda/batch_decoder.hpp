#pragma once

#include <cudasift/buffer.hpp>

#include "io/cuda/kernels.hpp"
#include "io/cuda/nvjpeg.hpp"

namespace cudasift::io {

/// Where one file's arrays lie in `memory` on the device or, if that is null, only their size.
struct JpegArrays {
  JpegArrays(const Scan& source, int orientation, void* memory);

  /// Copies the scan there, and waits.
  void upload(const Scan& source, Buffer& memory, Stream stream) const;

  std::uint8_t* stored;
  std::uint8_t* shown;  ///< The same as `stored` for an upright picture.
  DeviceScan scan;
  std::size_t bytes;
};

struct JpegJob {
  const std::vector<std::uint8_t>& file;
  const ScanFormat& format;
  int orientation;
  JpegArrays arrays;
  bool is_decoded = false;  ///< Whether `arrays.shown` holds what libjpeg would give.
};

/// Decodes files on a card's hardware while a kernel checks their scans. It belongs to the thread
/// that made it, whose current device it sets.
class BatchDecoder {
 public:
  static constexpr std::size_t kMostFiles = 64;

  /// Throws an Error that says what is lacking.
  explicit BatchDecoder(Device device);

  int engines() const { return nvjpeg_->engines(); }
  /// Sleeps until they are done. Throws CudaError.
  void decode(std::vector<JpegJob*> jobs);

 private:
  template <class Handle>
  using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, cudaError_t (*)(Handle)>;

  static Owner<cudaStream_t> make_urgent_stream();

  Buffer scans_;
  Owner<cudaStream_t> decoding_{nullptr, nullptr};
  Owner<cudaStream_t> checking_{nullptr, nullptr};
  Owner<cudaEvent_t> finished_{nullptr, nullptr};
  std::optional<Nvjpeg> nvjpeg_;
};

}  // namespace cudasift::io
