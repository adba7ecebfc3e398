#pragma once

// Many pairs of images in one call: sets of features that stay on the device, and a list of pairs
// among them.

#include <cstdint>
#include <memory>
#include <vector>

#include <cudasift/two_view.hpp>

namespace cudasift {

/// The features of many images, back to back: set i begins at row `i * capacity`. For a GPU:
/// device, pinned or managed memory.
struct CUDASIFT_API FeatureSetsView {
  Keypoint* keypoints = nullptr;      ///< May be null for matching without a guide.
  Descriptor* descriptors = nullptr;  ///< May be null for fitting.
  FeatureCounts* counts = nullptr;    ///< One a set. Null where every set is full.
  int capacity = 0;                   ///< Rows in each set.
  int size = 0;                       ///< Sets.
  Memory memory = Memory::host;       ///< As in ImageView.
  const Camera* cameras = nullptr;    ///< One a set. Null where none is known.
  Recipe* recipe = nullptr;           ///< One for all sets, as in FeaturesView.

  /// For an extractor to write, or for a call on one pair. Throws InvalidArgument for no such set.
  FeaturesView operator[](int set) const;
};

/// Owns the memory behind a FeatureSetsView.
class CUDASIFT_API DeviceFeatureSets {
 public:
  /// Starts with no features and no cameras.
  DeviceFeatureSets(int size, int capacity, Device device, Memory memory = Memory::device);

  FeatureSetsView view() const noexcept {
    return buffer_.data() != nullptr ? view_ : FeatureSetsView{};
  }
  operator FeatureSetsView() const noexcept { return view(); }
  FeaturesView operator[](int set) const { return view()[set]; }

  /// These two replace a part of one set, after the work on `stream`, and wait for that stream.
  /// Sets keep no shapes, and all hold one kind of descriptor.
  void upload(int set, const Features& features, Stream stream = nullptr);
  void set_camera(int set, const Camera& camera, Stream stream = nullptr);

 private:
  Buffer buffer_;
  FeatureSetsView view_;
  std::unique_ptr<Recipe> recipe_ = std::make_unique<Recipe>();  // Views outlive a move.
};

/// The numbers of two sets: the queries, and the train rows.
struct SetPair {
  std::int32_t a = 0;
  std::int32_t b = 0;
};

/// In any memory. A pair that names no set is refused in pageable memory, and is otherwise empty.
struct PairsView {
  PairsView() = default;
  PairsView(const SetPair* first, int count) : data(first), size(count) {}
  PairsView(const std::vector<SetPair>& pairs)
      : PairsView(pairs.data(), static_cast<int>(pairs.size())) {}

  const SetPair* data = nullptr;
  int size = 0;
  Memory memory = Memory::host;  ///< As in ImageView.
};

}  // namespace cudasift
