#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include <cudasift/features.hpp>
#include <cudasift/image_file.hpp>

namespace cudasift::io {

/// One card's hardware for JPEG. Any number of threads may call it, and their files are decoded in
/// batches.
class CardDecoder {
 public:
  /// So many callers at once keep the hardware busy while others' images are extracted.
  static constexpr int kUsefulThreads = 56;

  /// The stream is idle. The default stream would wait for the decoding of later files.
  using Extract = std::function<Features(const ImageView&, Stream)>;

  virtual ~CardDecoder() = default;

  /// Whether it has started and still works.
  virtual bool is_ready() const = 0;
  /// Waits for it to start, and returns why it could not.
  virtual std::optional<std::string> wait_for_start() const = 0;
  /// Calls `extract` on the file's luma in device memory. Empty unless the hardware gives what the
  /// CPU's decoder would.
  virtual std::optional<Features> decode(const ImageFile& file, Turn turn,
                                         const Extract& extract) = 0;
};

/// Starts in the background, and keeps the decoded pixels within `memory_bytes`. Null in a build
/// without nvJPEG.
std::unique_ptr<CardDecoder> make_card_decoder(Device device, std::size_t memory_bytes);

}  // namespace cudasift::io
