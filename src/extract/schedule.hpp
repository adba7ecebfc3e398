#pragma once

#include <optional>
#include <span>
#include <vector>

#include "extract/shared_round.hpp"
#include "extract/stages.hpp"

namespace cudasift {

/// What a waiting call needs room for.
struct Demand {
  const Job& job;
  /// The extractor's own. A dispatcher's plans hold the limit that all its lanes share.
  std::size_t memory_limit;
  double density = sift::kDefaultDensity;  ///< Features a pixel.
  /// Lists this long are used if they fit memory that is held already, which may save a second try.
  int ample_capacity = 0;
  bool is_shared = false;  ///< Other devices may take some of its stripes.
  /// Keypoints to describe, whose windows stripes must cover.
  std::span<const Keypoint> given{};
};

/// How a waiting call does its job: as one part, or as rounds of stripes.
struct Schedule {
  std::vector<std::vector<Part>> rounds;
  void* memory = nullptr;  ///< Has room for any one of the parts.
  Buffer host_bases;
};

/// Grows the workspace as far as the memory limit allows, and cuts the job to fit. Throws
/// OutOfMemory, with the bytes needed, if even the thinnest stripes do not.
Schedule make_schedule(const Demand& demand, const Stages& stages, Workspace& workspace);
/// The same, or nothing where the job would have to be cut.
std::optional<Schedule> schedule_whole(const Demand& demand, const Stages& stages,
                                       Workspace& workspace);

/// Throws OutOfMemory, naming the image's size, if `needed` is more than `limit`.
void require_memory(const sift::Plan& plan, std::size_t needed, std::size_t limit, Device device);

}  // namespace cudasift
