#pragma once

#include <array>

#include <cudasift/extractor.hpp>

#include "extract/cuda/kernels.hpp"

namespace cudasift::gpu {

/// Describes the keypoints of a waiting call's one image, whose number the host does not know yet,
/// and hands over the results. For the host, the kernel writes straight into two small pinned
/// buffers in turn, so the host empties one while the GPU fills the other.
class Delivery {
 public:
  explicit Delivery(Device device);

  /// Describes the keypoints that the work has listed, and appends them to `features`.
  FeatureCounts append_listed(const Work& work, bool with_descriptors, Features& features);
  /// The same into the device memory that `allocate` gives. The stream has yet to finish.
  FeatureCounts allocate_listed(const Work& work, bool with_descriptors,
                                const FeaturesAllocator& allocate);
  /// Describes keypoints that are in host memory.
  void describe_given(const Work& work, const FeaturesView& features);

 private:
  struct Slot {
    DeviceFeatures rows;
    Event filled;
  };

  /// Calls `fill(view, first)` and later `empty(view, first, rows)` for each portion of rows.
  /// `total(view)` tells from the first portion how many rows there are.
  template <class Fill, class Total, class Empty>
  void pump(cudaStream_t stream, Fill fill, Total total, Empty empty);

  std::array<Slot, 2> slots_;
  Buffer early_descriptors_;
};

}  // namespace cudasift::gpu
