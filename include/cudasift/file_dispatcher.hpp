#pragma once

// A dispatcher that also takes image files. Link cudasift::files.

#include <variant>

#include <cudasift/dispatcher.hpp>
#include <cudasift/image_file.hpp>

namespace cudasift {

/// Who decodes a JPEG that a card's hardware could. The features are the same bytes either way.
enum class JpegDecoder {
  /// The card, once there is enough work to pay for starting its decoder.
  automatic,
  cpu,
  /// The card from the first file on, which waits for the decoder to start.
  card,
};

struct DecodingOptions {
  int threads = 0;  ///< The cores that decode; 0 takes all.
  JpegDecoder jpeg = JpegDecoder::automatic;
};

/// A file with all that may come with it.
struct FileRequest {
  /// An ImageFile may hold encoded bytes from anywhere.
  std::variant<std::filesystem::path, ImageFile> file;
  std::optional<int> page{};
  Turn turn = Turn::as_shown;
  float white_level = 0;  ///< As for Image::view.
  float black_level = 0;
  MaskView mask{};                      ///< In host memory. The file's own holes are masked too.
  std::shared_ptr<const void> owner{};  ///< Of the mask, as in Request.
  bool detect_only = false;
};

/// Reads and decodes files on threads of its own, and JPEGs on the cards that have the hardware.
class CUDASIFT_API FileDispatcher : public Dispatcher {
 public:
  explicit FileDispatcher(const Options& options = {}, const std::vector<Device>& devices = {},
                          const DispatcherOptions& dispatch = {},
                          const DecodingOptions& decoding = {});
  /// Finishes every file that was submitted.
  ~FileDispatcher();

  using Dispatcher::submit;
  /// Blocks while the queue is full. Every error comes through the future.
  std::future<Features> submit(FileRequest request);
  /// The same on the caller's thread, which waits.
  Features extract(const FileRequest& request);

  /// Tells it that JPEGs of about this many bytes are to come, so that the cards' decoders can
  /// start early if they will pay.
  void expect_jpeg(std::uintmax_t bytes);
  /// How many threads in `extract` keep the cores and the decoders busy.
  int useful_threads() const;
  std::size_t decoded_on_cards() const;

  /// Also drops the files that no thread has taken yet.
  void cancel();  // NOLINT(bugprone-derived-method-shadowing-base-method)

 private:
  struct Files;
  std::unique_ptr<Files> files_;
};

/// Why the CPU decodes this device's JPEGs, or nothing if its hardware does. Starts the decoder to
/// find out.
CUDASIFT_API std::optional<std::string> why_cpu_decodes_jpeg(Device device);

}  // namespace cudasift
