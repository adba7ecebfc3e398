#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include <cudasift/features.hpp>

#include "core/job.hpp"

namespace cudasift {

/// Memory of the caller's; null to let the back end allocate.
struct CallerWorkspace {
  void* data = nullptr;
  std::size_t bytes = 0;
};

/// What Extractor calls once it has checked the arguments.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const = 0;
  virtual void reserve(const sift::Plan& plan, int capacity, CallerWorkspace workspace) = 0;
  /// Whether the reservation covers this plan.
  virtual bool fits(const sift::Plan& plan) const = 0;

  virtual Features extract(const Job& job, bool with_descriptors, Stream stream) = 0;
  virtual std::vector<Descriptor> describe(const Job& job, const std::vector<Keypoint>& keypoints,
                                           Stream stream) = 0;
  virtual void extract_async(const Job& job, const FeaturesView& output, Stream stream) = 0;
  virtual void describe_async(const Job& job, const FeaturesView& features, Stream stream) = 0;
};

namespace cpu {
std::unique_ptr<Backend> make_backend(const Options& options, int threads);
}
namespace gpu {
std::unique_ptr<Backend> make_backend(const Options& options, int device);
}

}  // namespace cudasift
