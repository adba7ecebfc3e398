#pragma once

#include <array>

#include <cudasift/extractor.hpp>

#include "extract/cuda/kernels.hpp"
#include "extract/job.hpp"
#include "runtime/copy_threads.hpp"

namespace cudasift::gpu {

/// Describes the keypoints of a waiting call's one image, whose number the host does not know yet,
/// and hands over the results. For the host, the kernel writes straight into two small pinned
/// buffers in turn, so the host empties one while the GPU fills the other.
class Delivery {
 public:
  Delivery(Device device, CopyThreads& threads, Wait wait);

  /// Describes the keypoints that the work has listed, and appends them to `features`.
  FeatureCounts append_listed(const Work& work, const Job& job, Features& features);
  /// The same into the device memory that `allocate` gives. The stream has yet to finish.
  FeatureCounts allocate_listed(const Work& work, const Job& job,
                                const FeaturesAllocator& allocate);
  /// Describes keypoints that are in host memory.
  void describe_given(const Work& work, const FeaturesView& features);

 private:
  struct Slot {
    DeviceFeatures rows;
    Event filled;
  };

  Slot& slot_for(int first_row);
  /// Starts to describe the first listed keypoints into `output`.
  void start_listed(const Work& work, FeaturesView output);
  bool has_counts() const;
  FeatureCounts await_counts() const;
  /// Calls `fill(view, first)` for each portion of rows but the first, which has been started, and
  /// `empty(slot, first, rows)` for each, which must wait for the slot.
  template <class Fill, class Empty>
  void pump(int rows, cudaStream_t stream, Fill fill, Empty empty);

  CopyThreads& threads_;
  Wait wait_;
  std::array<Slot, 2> slots_;
  Buffer early_descriptors_;
  int last_count_ = 0;  // The features and the tiles of the last image that went to the host.
  int last_tiles_ = 1;
};

}  // namespace cudasift::gpu
