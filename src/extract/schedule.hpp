#pragma once

#include <vector>

#include "extract/shared_round.hpp"
#include "extract/stages.hpp"

namespace cudasift {

/// What a waiting call needs room for.
struct Demand {
  const Job& job;
  /// The extractor's own. A dispatcher's plans hold the limit that all its lanes share.
  std::size_t memory_limit;
  double density;  ///< Features a pixel.
  /// Lists this long are used if they fit memory that is held already, which may save a second try.
  int ample_capacity;
  bool is_shared;                      ///< Other devices may take some of its stripes.
  const std::vector<Keypoint>& given;  ///< Keypoints to describe, whose windows stripes must cover.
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

}  // namespace cudasift
