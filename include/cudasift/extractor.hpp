#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include <cudasift/device.hpp>
#include <cudasift/features.hpp>
#include <cudasift/image.hpp>
#include <cudasift/options.hpp>

namespace cudasift {

/// Gives memory that the device can write, with a capacity of at least `count` features. Its
/// `counts` may be null.
using FeaturesAllocator = std::function<FeaturesView(int count)>;

struct ImageSize {
  int width = 0;
  int height = 0;
};

/// One image of a batch, and where its result goes.
struct BatchEntry {
  ImageView image;
  MaskView mask;
  FeaturesView output;
};

/// Finds and describes SIFT features on one device. One thread at a time may call an extractor;
/// separate extractors are independent. docs/streams.md has the whole contract.
///
/// Waiting calls grow the workspace as needed and never drop a feature. They run on `stream` and
/// wait for it alone. With no stream, an image in host memory runs on a private one.
///
/// Enqueuing calls (`_async`) need `reserve`, and then neither allocate nor wait. Their inputs and
/// outputs must live until the stream has passed the call; pageable input has been read on return.
/// On the CPU they finish before they return.
class CUDASIFT_API Extractor {
 public:
  explicit Extractor(const Options& options = {}, Device device = Device::automatic());
  Extractor(Extractor&&) noexcept;
  Extractor& operator=(Extractor&&) noexcept;
  /// Waits for this extractor's work in flight.
  ~Extractor();

  const Options& options() const noexcept;
  Device device() const noexcept;

  /// Makes room for images up to this size with up to `capacity` features, counted before
  /// `max_features`; 0 means 0.05 a pixel. Never shrinks. May block the device.
  void reserve(int width, int height, int capacity = 0);
  /// The same in the caller's memory, which replaces any earlier workspace: `workspace_bytes` on
  /// this device, aligned to 256. A waiting call that needs more takes memory of its own.
  void reserve(int width, int height, int capacity, void* workspace, std::size_t bytes);
  /// `reserve` for each of these, and then room for them all at once, up to 1 GiB or
  /// `memory_limit`.
  void reserve_batch(const std::vector<ImageSize>& sizes, int capacity = 0);
  /// What `reserve` needs on the device.
  std::size_t workspace_bytes(int width, int height, int capacity = 0) const;

  Features extract(const ImageView& image, Stream stream = nullptr);
  Features extract(const ImageView& image, const MaskView& mask, Stream stream = nullptr);

  /// The result of `extract` for each image. Small images share their launches. `masks` is empty,
  /// or has one for each.
  std::vector<Features> extract_batch(const std::vector<ImageView>& images,
                                      const std::vector<MaskView>& masks = {},
                                      Stream stream = nullptr);

  /// The keypoints of `extract`, without descriptors.
  std::vector<Keypoint> detect(const ImageView& image, Stream stream = nullptr);
  std::vector<Keypoint> detect(const ImageView& image, const MaskView& mask,
                               Stream stream = nullptr);

  /// Row i describes keypoint i. A keypoint that is not finite, has no size or sees no gradient
  /// gets zeros.
  std::vector<Descriptor> describe(const ImageView& image, const std::vector<Keypoint>& keypoints,
                                   Stream stream = nullptr);

  /// Waiting calls that leave their result on the device. `output` is replaced by a larger one if
  /// it is too small.
  void extract_into(const ImageView& image, const MaskView& mask, DeviceFeatures& output,
                    Stream stream = nullptr);
  /// `allocate` is called once, as soon as the number of features is known.
  void extract_into(const ImageView& image, const MaskView& mask, const FeaturesAllocator& allocate,
                    Stream stream = nullptr);
  void detect_into(const ImageView& image, const MaskView& mask, const FeaturesAllocator& allocate,
                   Stream stream = nullptr);
  /// Reserves for the image if `memory_limit` allows that, and is then `describe_async`. Otherwise
  /// it works in stripes, and waits.
  void describe_into(const ImageView& image, const FeaturesView& features, Stream stream = nullptr);

  /// Detects alone where `output` takes neither kind of descriptor.
  void extract_async(const ImageView& image, const FeaturesView& output, Stream stream = nullptr);
  void extract_async(const ImageView& image, const MaskView& mask, const FeaturesView& output,
                     Stream stream = nullptr);

  /// Gives each image the result of its own `extract_async`. As many as the reservation has room
  /// for share one set of launches, whatever their sizes and formats. If any is refused, none is
  /// done.
  void extract_batch_async(const std::vector<BatchEntry>& batch, Stream stream = nullptr);

  /// Writes the descriptors of the first `features.counts->count` keypoints, read on the device.
  /// With null `counts`, describes all `features.capacity` of them.
  void describe_async(const ImageView& image, const FeaturesView& features,
                      Stream stream = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
