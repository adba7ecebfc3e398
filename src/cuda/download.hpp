#pragma once

#include <array>

#include "cuda/stages.hpp"

namespace cudasift::gpu {

/// Brings a waiting call's results to the host. The kernel writes them straight into two small
/// pinned buffers in turn, so the host empties one while the GPU fills the other.
class Download {
 public:
  /// Allocates on the current device.
  explicit Download(int device);

  /// Describes the keypoints that the call has listed, and appends them to `features`.
  FeatureCounts append_listed(const Call& call, bool with_descriptors, Features& features);
  /// Describes keypoints that are in host memory.
  void describe_given(const Call& call, const FeaturesView& features);

 private:
  struct Slot {
    DeviceFeatures rows;
    OwnedEvent filled;
  };

  /// Calls `fill(view, first)` and later `empty(view, first, rows)` for each batch of rows.
  /// `total(view)` tells from the first batch how many rows there are.
  template <class Fill, class Total, class Empty>
  void pump(cudaStream_t stream, Fill fill, Total total, Empty empty);

  std::array<Slot, 2> slots_;
};

}  // namespace cudasift::gpu
