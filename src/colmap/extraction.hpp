#pragma once

#include <cudasift/colmap.hpp>

#include "collection/image_run.hpp"
#include "colmap/database.hpp"

namespace cudasift::colmap {

using Positions = std::vector<std::optional<GpsPosition>>;

/// Adds the images that the database lacks, in their order, so that ids are the same on every run.
/// Fills in each input's position. Throws FileError first if the database holds any other image.
ExtractionSummary add_images(Database& database, collection::ImageRun& run,
                             const collection::Inputs& inputs, const ColmapOptions& options,
                             Positions& positions);

}  // namespace cudasift::colmap
