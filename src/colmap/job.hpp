#pragma once

#include <cudasift/colmap.hpp>

#include "collection/cluster.hpp"

namespace cudasift::colmap {

/// The job of write_colmap_database or, with no `database`, of find_overlaps. A `cluster` takes the
/// place of this machine's devices.
ColmapSummary run_job(const std::filesystem::path& folder,
                      const std::optional<std::filesystem::path>& database,
                      const ColmapOptions& options, Progress& progress,
                      collection::Cluster* cluster = nullptr);

}  // namespace cudasift::colmap
