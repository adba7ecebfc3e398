#pragma once

// An image whose workspace is too large is done in rounds. Each round cuts one octave into
// overlapping stripes, which also assemble the next octave's base; the last takes all the octaves
// that are left. The parts' features, one after another, are those of the whole.

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include <cudasift/features.hpp>

#include "extract/job.hpp"

namespace cudasift {

/// The parts of a round are independent of each other.
using Round = std::vector<sift::Plan>;

struct Division {
  std::vector<Round> rounds;
  std::size_t part_bytes = 0;  ///< The largest part's workspace.
};

using Measure = std::function<std::size_t(const sift::Plan&)>;

/// Parts with workspaces of at most `limit` bytes, or the smallest there are. Their margins cover
/// what detection reads, and the descriptors of the `given` keypoints.
Division divide(const sift::Plan& whole, std::size_t limit, const Measure& measure,
                std::span<const Keypoint> given = {});

/// Whether this part is the one that describes a given keypoint.
bool describes(const sift::Plan& part, const Keypoint& keypoint);

/// The room for the bases that pass from one round to the next.
std::size_t base_bytes(const sift::Plan& whole);

/// The job for one part of `whole`. All parts share the `base_bytes` at `bases`, in `memory`.
Job part_job(const Job& whole, const sift::Plan& part, void* bases, Memory memory);

}  // namespace cudasift
