#pragma once

// A folder of photographs as a COLMAP database. Link cudasift::collections.

#include <optional>

#include <cudasift/collection.hpp>
#include <cudasift/matcher.hpp>

namespace cudasift {

/// The defaults are COLMAP's own. docs/colmap.md explains each option.
struct CUDASIFT_API ColmapOptions {
  ColmapOptions();

  FileExtraction extraction;
  MatchOptions matching;
  std::string pairs = "auto";  ///< Or "all", "sequence", "gps" or "none".
  std::optional<int> neighbours;
  std::filesystem::path pair_list;  ///< If set, it takes the place of `pairs`.
  std::string camera_model = "SIMPLE_RADIAL";
  bool camera_per_image = false;
};

struct ColmapSummary {
  ExtractionSummary extraction;
  /// False if the job was cancelled or no image could be read.
  bool is_ready = false;
  /// Where only some pairs were matched, the list of them that COLMAP needs to verify them.
  std::filesystem::path unverified_pairs;
};

/// COLMAP's names of the camera models.
CUDASIFT_API std::vector<std::string> colmap_camera_models();

/// Extracts and matches the images in `folder`, and adds what `database` lacks to it.
CUDASIFT_API ColmapSummary write_colmap_database(const std::filesystem::path& folder,
                                                 const std::filesystem::path& database,
                                                 const ColmapOptions& options = {},
                                                 Progress* progress = nullptr);

}  // namespace cudasift
