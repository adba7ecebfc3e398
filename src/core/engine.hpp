#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "core/backend.hpp"
#include "core/stripes.hpp"

namespace cudasift {

/// A back end with its workspace, which it grows, or works around in stripes, within the memory
/// limit. Its arguments have been checked.
class Engine {
 public:
  Engine(const Options& options, Device device);

  const Options& options() const { return options_; }
  Device device() const { return device_; }
  Backend& backend() const { return *backend_; }

  /// Keeps the old reservation if it throws.
  void reserve(const sift::Plan& plan, int capacity);
  void adopt(void* memory, std::size_t bytes, int capacity);
  /// Throws InvalidArgument unless the reservation covers the plan.
  Room reserved_room(const sift::Plan& plan) const;

  Features extract(const Job& job, bool with_descriptors, Stream stream);
  std::vector<Descriptor> describe(const Job& job, const std::vector<Keypoint>& keypoints,
                                   Stream stream);

 private:
  /// A job's parts, and memory that holds any one of them.
  struct Schedule {
    std::vector<Job> parts;
    Buffer host_bases;
  };

  Schedule schedule(const Job& job, double features_per_pixel, const std::vector<Keypoint>& given);
  std::size_t bytes_for(const sift::Plan& plan, double features_per_pixel) const;
  Room room_for(const sift::Plan& plan, double features_per_pixel) const;
  void grow(std::size_t bytes);

  Options options_;
  Device device_;
  Buffer owned_;
  void* memory_ = nullptr;  // `owned_`, or the caller's.
  std::size_t bytes_ = 0;
  int reserved_capacity_ = 0;
  int ample_capacity_ = 0;            // What the densest image so far needed.
  std::unique_ptr<Backend> backend_;  // Last, so that it waits before the memory goes.
};

}  // namespace cudasift
