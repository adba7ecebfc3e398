#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <vector>

#include <cudasift/buffer.hpp>

namespace cudasift {

struct Keypoint {
  float x = 0;  ///< In source pixels; the first pixel's centre is (0, 0).
  float y = 0;
  float size = 0;      ///< Twice the blur's sigma, in source pixels.
  float angle = 0;     ///< Degrees in [0, 360), clockwise from the x axis with y down.
  float response = 0;  ///< The fitted difference of Gaussians, with white as 1.
  /// Packed as in `cv::KeyPoint`: the octave in the low byte (-1 is the doubled image), then the
  /// layer, then the offset within it. In a given keypoint, 0 takes the level from the size.
  std::int32_t octave = 0;
};

/// How a keypoint's window is stretched: a matrix with a determinant of 1. The window is first
/// turned by the keypoint's angle, and its point (x, y) then lies at (xx x + xy y, yx x + yy y).
struct Shape {
  float xx = 1;
  float xy = 0;
  float yx = 0;
  float yy = 1;
};

inline constexpr int kDescriptorBytes = 128;

/// Byte `8 * (4 * row + column) + bin`, with a norm near 512, as in OpenCV.
using Descriptor = std::array<std::uint8_t, kDescriptorBytes>;

/// The same 128 values as floats, as OpenCV gives them by default.
using FloatDescriptor = std::array<float, kDescriptorBytes>;

enum class DescriptorKind : std::uint8_t { unknown, sift, root_sift };

/// How features were made, as far as that matters to their users.
struct Recipe {
  /// A matcher refuses two sets whose kinds are known and differ.
  DescriptorKind kind = DescriptorKind::unknown;
  bool has_shapes = false;
  /// One spot may be listed several times, as tilted views do it. A matcher allows for that.
  bool has_twins = false;
};

/// A result on the host. `descriptors` is empty after detection alone.
struct Features {
  std::vector<Keypoint> keypoints;
  std::vector<Descriptor> descriptors;
  std::vector<Shape> shapes{};  ///< Empty unless the options give shapes.
  Recipe recipe{};

  std::size_t size() const noexcept { return keypoints.size(); }
};

enum class Status : std::int32_t {
  complete,
  /// The output was too small: it holds the best `count` of `found`.
  truncated,
  /// The image has more features than the reserved capacity. `count` is 0; reserve more.
  overflow,
};

struct FeatureCounts {
  std::int32_t count = 0;  ///< The rows written.
  /// The features before `max_features` and the output's size cut them. On overflow, a lower bound.
  std::int32_t found = 0;
  Status status = Status::complete;
};

/// Where an enqueuing call writes. For a GPU: device, pinned or managed memory.
struct FeaturesView {
  Keypoint* keypoints = nullptr;
  Descriptor* descriptors = nullptr;  ///< Aligned to 16 bytes, or null.
  FeatureCounts* counts = nullptr;
  int capacity = 0;              ///< Rows in `keypoints` and `descriptors`.
  Memory memory = Memory::host;  ///< As in ImageView.
  /// Extraction fills the rows past the count with zeros; otherwise it leaves them alone.
  bool zero_padded = false;
  /// Aligned to 16 bytes, or null. It is written as well as `descriptors` or in their place; with
  /// both null, extraction only detects. The matcher reads `descriptors` alone.
  FloatDescriptor* float_descriptors = nullptr;
  /// Written if it is not null and the options give shapes.
  Shape* shapes = nullptr;
  /// In host memory, or null. It is written and read during a call, and not on the stream.
  Recipe* recipe = nullptr;
};

/// Owns the memory behind a FeaturesView.
class CUDASIFT_API DeviceFeatures {
 public:
  /// Starts with no features.
  DeviceFeatures(int capacity, Device device, Memory memory = Memory::device);

  FeaturesView view() const noexcept;
  operator FeaturesView() const noexcept { return view(); }
  int capacity() const noexcept { return capacity_; }
  Device device() const noexcept { return buffer_.device(); }

  /// Waits for `stream`.
  FeatureCounts counts(Stream stream = nullptr) const;
  /// Waits for `stream` and copies the rows written. Throws Error after an overflow.
  Features download(Stream stream = nullptr) const;
  /// Replaces the contents, after the work on `stream`, and waits for that stream.
  void upload(const Features& features, Stream stream = nullptr);

 private:
  int capacity_;
  Buffer buffer_;
  std::unique_ptr<Recipe> recipe_ = std::make_unique<Recipe>();  // Views outlive a move.
};

}  // namespace cudasift
