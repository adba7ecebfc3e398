#pragma once

// A folder of photographs as a COLMAP database. Link cudasift::collections.

#include <optional>

#include <cudasift/collection.hpp>

namespace cudasift {

struct CameraOptions {
  std::string model = "SIMPLE_RADIAL";  ///< One of `colmap_camera_models`.
  /// Which images share a camera: "exif" where their tags and sizes agree, "all", those of one
  /// "folder", or "none".
  std::string sharing = "exif";
  std::vector<double> parameters;  ///< If they are known: the model's, in COLMAP's order.
};

/// The defaults are COLMAP's own, but for a looser ratio test. docs/colmap.md explains each option.
struct CUDASIFT_API ColmapOptions {
  ColmapOptions();

  FileExtraction extraction;
  PairOptions pairs;
  CameraOptions cameras;
  /// If set, only the images that this file names are added.
  std::filesystem::path image_list;
  /// Takes images out of the database whose file has gone, and renews those whose file has changed.
  bool prune = false;
};

struct ColmapSummary {
  ExtractionSummary extraction;
  /// False if the job was cancelled or no image could be read. The rest is then empty.
  bool is_finished = false;
  /// These cover the whole database, whoever wrote it.
  std::size_t features = 0;
  Overlaps overlaps;
  std::size_t absent_images = 0;  ///< Those that are kept although their file has gone.
  std::size_t pruned_images = 0;

  /// Whether COLMAP's mapper has anything to work on.
  bool is_ready() const { return !overlaps.pairs.empty(); }
};

/// COLMAP's names of the camera models.
CUDASIFT_API std::vector<std::string> colmap_camera_models();

/// The options that `database` was last written with, or the defaults if it holds none. Lists and
/// devices are not stored.
CUDASIFT_API ColmapOptions stored_colmap_options(const std::filesystem::path& database);

/// Extracts, matches and verifies the images in `folder`, and adds what `database` lacks to it.
/// With no options, its stored ones apply.
CUDASIFT_API ColmapSummary write_colmap_database(const std::filesystem::path& folder,
                                                 const std::filesystem::path& database,
                                                 const std::optional<ColmapOptions>& options = {},
                                                 Progress* progress = nullptr);

/// The same job for its summary alone. The features wait in a temporary file.
CUDASIFT_API ColmapSummary find_overlaps(const std::filesystem::path& folder,
                                         const ColmapOptions& options = {},
                                         Progress* progress = nullptr);

}  // namespace cudasift
