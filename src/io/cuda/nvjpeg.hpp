#pragma once

#include <nvjpeg.h>

#include <cstdint>
#include <memory>
#include <vector>

namespace cudasift::io {

/// nvJPEG's hardware decoder on the current device, for one thread. The library is loaded on first
/// use.
class Nvjpeg {
 public:
  struct Picture {
    const std::vector<std::uint8_t>* file;
    std::uint8_t* luma;  ///< Device memory for packed rows.
    int width;
  };

  /// Throws an Error that says what is lacking.
  Nvjpeg();

  /// How many files it decodes at once.
  int engines() const { return engines_; }
  bool supports(const std::vector<std::uint8_t>& file);
  /// Enqueues the files, which it must support. False if it refuses any.
  bool decode(const std::vector<Picture>& batch, cudaStream_t stream);

 private:
  template <class Handle>
  using Owner = std::unique_ptr<std::remove_pointer_t<Handle>, nvjpegStatus_t (*)(Handle)>;

  Owner<nvjpegHandle_t> handle_{nullptr, nullptr};
  Owner<nvjpegJpegState_t> state_{nullptr, nullptr};
  Owner<nvjpegJpegStream_t> header_{nullptr, nullptr};
  int engines_ = 1;
};

}  // namespace cudasift::io
