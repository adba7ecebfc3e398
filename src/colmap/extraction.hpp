#pragma once

#include <cudasift/colmap.hpp>

#include "collection/image_run.hpp"
#include "colmap/database.hpp"

namespace cudasift::colmap {

/// Adds the images that the database lacks, in their order, so that ids are the same on every run.
/// `tags` has each one's. Throws FileError first if the database holds any other image.
ExtractionSummary add_images(Database& database, collection::ImageRun& run,
                             const collection::Inputs& inputs, const std::vector<io::Exif>& tags,
                             const ColmapOptions& options);

}  // namespace cudasift::colmap
