#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "core/runner.hpp"
#include "core/shared_round.hpp"

namespace cudasift {

/// Offers a round to other engines, and returns without waiting for them.
using Recruit = std::function<void(const std::shared_ptr<SharedRound>&)>;

/// A back end with its workspace, which it grows, or works around in stripes, within the memory
/// limit. Its arguments have been checked.
class Engine {
 public:
  Engine(const Options& options, Device device);

  const Options& options() const { return options_; }
  Device device() const { return runner_.device(); }
  Stream private_stream() const { return runner_.private_stream(); }
  std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const {
    return backend_->workspace_bytes(plan, capacity);
  }

  /// Keeps the old reservation if it throws.
  void reserve(const sift::Plan& plan, int capacity);
  void adopt(const sift::Plan& plan, int capacity, void* memory, std::size_t bytes);

  /// These throw InvalidArgument unless the reservation covers the job.
  void extract_async(const Job& job, const FeaturesView& output, Stream stream);
  void describe_async(const Job& job, const FeaturesView& features, Stream stream);

  /// With `recruit`, the job's pixels and mask must be in host memory.
  Features extract(const Job& job, bool with_descriptors, Stream stream,
                   const Recruit& recruit = {});
  /// Does another engine's part, or throws Error.
  Features help(const Part& part);
  std::vector<Descriptor> describe(const Job& job, const std::vector<Keypoint>& keypoints,
                                   Stream stream);

 private:
  struct Schedule {
    std::vector<std::vector<Job>> rounds;
    Buffer host_bases;
  };

  /// Also grows the workspace to hold any one of the parts.
  Schedule schedule(const Job& job, double features_per_pixel, bool is_shared,
                    const std::vector<Keypoint>& given = {});
  Features run(const Job& job, double features_per_pixel, bool with_descriptors, Stream stream,
               const Recruit& recruit);
  void append(const Part& part, Features& features, Stream stream);
  Stream stream_for(const Job& job, Stream stream) const;
  std::size_t held() const { return runner_.workspace_bytes(); }
  std::size_t limit() const;
  std::size_t bytes_for(const sift::Plan& plan, double features_per_pixel) const;
  Room room_for(const sift::Plan& plan, double features_per_pixel) const;
  Room reserved_room(const sift::Plan& plan) const;
  void grow(std::size_t bytes);

  Options options_;
  int reserved_capacity_ = 0;
  int ample_capacity_ = 0;  // What the densest image so far needed.
  std::unique_ptr<Backend> backend_;
  Runner runner_;  // Last, so that it waits before the back end's memory goes.
};

}  // namespace cudasift
