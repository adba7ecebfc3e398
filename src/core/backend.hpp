#pragma once

#include <cstddef>
#include <memory>

#include <cudasift/features.hpp>

#include "core/job.hpp"

namespace cudasift {

/// What one call may use: at least `workspace_bytes(plan, capacity)` of the device's memory.
struct Room {
  void* memory;
  int capacity;  ///< In features.
};

/// Runs one plan on one device, inside a Runner's `enqueue`. Its arguments have been checked.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const = 0;

  /// Waits, and appends to `features`. After an overflow it has appended nothing.
  virtual FeatureCounts extract(const Job& job, Room room, bool with_descriptors,
                                Features& features, Stream stream) = 0;
  /// Waits. `features` is in host memory and has no counts.
  virtual void describe(const Job& job, Room room, const FeaturesView& features, Stream stream) = 0;

  virtual void extract_async(const Job& job, Room room, const FeaturesView& output,
                             Stream stream) = 0;
  virtual void describe_async(const Job& job, Room room, const FeaturesView& features,
                              Stream stream) = 0;
};

namespace cpu {
std::unique_ptr<Backend> make_backend(const Options& options, int threads);
}
namespace gpu {
std::unique_ptr<Backend> make_backend(const Options& options, int device);
}

}  // namespace cudasift
