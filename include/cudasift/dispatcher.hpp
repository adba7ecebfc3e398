#pragma once

#include <cstddef>
#include <future>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include <cudasift/device.hpp>
#include <cudasift/features.hpp>
#include <cudasift/image.hpp>
#include <cudasift/options.hpp>

namespace cudasift {

struct DispatcherOptions {
  /// The images that each device works on at once, up to 64. 0 takes one for a CPU worker and, for
  /// a GPU, 2 to 8 as the cores allow.
  int lanes = 0;
  /// The images that may wait for a device before `submit` blocks. 0 takes two for each lane.
  int queue_capacity = 0;
};

/// An image with all that may come with it.
struct Request {
  ImageView image;
  MaskView mask;
  /// Released once the pixels are no longer needed, just before the future becomes ready.
  std::shared_ptr<const void> owner;
  bool detect_only = false;
};

struct DeviceReport {
  Device device;
  int lanes = 0;
  std::size_t images = 0;              ///< How many it has finished.
  std::size_t stripes = 0;             ///< How many it has done of other devices' images.
  std::optional<std::string> failure;  ///< Why it was retired, if it was.
};

/// Spreads images over several devices; each result has the bytes of a lone Extractor's. Any
/// number of threads may call it at once. docs/dispatcher.md has the whole contract.
///
/// Pixels are borrowed, not copied: they must stay as they are until their future is ready.
class CUDASIFT_API Dispatcher {
 public:
  /// `devices` is all GPUs or all CPU workers, and may name one twice. Empty takes every GPU, or
  /// the CPU where there is none. An absent GPU throws; the devices then start in the background.
  explicit Dispatcher(const Options& options = {}, std::vector<Device> devices = {},
                      const DispatcherOptions& dispatch = {});
  Dispatcher(Dispatcher&&) noexcept;
  Dispatcher& operator=(Dispatcher&&) noexcept;
  /// Finishes every image that was submitted; `cancel` first to drop those that wait.
  ~Dispatcher();

  /// Blocks while the queue is full. Every error, a bad image's too, comes through the future.
  ///
  /// An image in device or managed memory is done on its own GPU, after the work now on `stream`,
  /// which belongs to that GPU. One in host memory follows `stream` only if that is given, and it
  /// then belongs to the current device.
  std::future<Features> submit(const ImageView& image, Stream stream = nullptr);
  std::future<Features> submit(Request request, Stream stream = nullptr);
  /// Future i is that of image i.
  std::vector<std::future<Features>> submit(const std::vector<ImageView>& images,
                                            Stream stream = nullptr);

  /// Fails, with Cancelled, every image that no device has taken yet. Later images run as usual.
  void cancel();

  /// One entry for each device, in the order given.
  std::vector<DeviceReport> report() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
