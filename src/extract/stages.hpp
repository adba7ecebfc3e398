#pragma once

#include <cstddef>
#include <memory>

#include <cudasift/extractor.hpp>

#include "extract/job.hpp"
#include "extract/sift/tilts.hpp"
#include "runtime/call.hpp"
#include "runtime/copy_threads.hpp"

namespace cudasift {

/// What one job may use: at least `workspace_bytes(plan, capacity)` of the device's memory.
struct Room {
  void* memory;
  int capacity;  ///< In features.
};

struct PlacedJob {
  const Job& job;
  Room room;
  FeaturesView output;
};

/// Runs the stages of checked jobs on one device, inside a Call's work.
class Stages {
 public:
  virtual ~Stages() = default;

  virtual std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const = 0;

  /// The rooms do not overlap, and jobs of one size are neighbours.
  virtual void enqueue_extract(const std::vector<PlacedJob>& jobs, const Call& call) = 0;
  virtual void enqueue_describe(const Job& job, Room room, const FeaturesView& features,
                                const Call& call) = 0;

  /// What `enqueue_view` needs.
  virtual std::size_t view_making_bytes(const sift::Plan& plan) const = 0;
  /// Makes one tilted view of the job's image, for a job that has no room for all at once.
  virtual void enqueue_view(const Job& job, void* memory, const sift::View& view,
                            const sift::ViewPixels& pixels, const Call& call) = 0;

  // These wait. After an overflow they have written nothing.

  virtual FeatureCounts append_to_host(const Job& job, Room room, Features& features,
                                       const Call& call) = 0;
  virtual FeatureCounts extract_to_device(const Job& job, Room room,
                                          const FeaturesAllocator& allocate, const Call& call) = 0;
  /// `features` is in host memory and has no counts.
  virtual void describe_on_host(const Job& job, Room room, const FeaturesView& features,
                                const Call& call) = 0;
};

namespace cpu {
std::unique_ptr<Stages> make_stages(const Options& options, int threads);
}
namespace gpu {
std::unique_ptr<Stages> make_stages(const Options& options, int device, CopyThreads& threads,
                                    Wait wait);
}

}  // namespace cudasift
