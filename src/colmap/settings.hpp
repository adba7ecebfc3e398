#pragma once

// The options that a database remembers.

#include <cudasift/colmap.hpp>

#include "colmap/connection.hpp"

namespace cudasift::colmap {

/// The defaults, where the database has no images or no settings.
ColmapOptions read_options(Connection& connection);

/// Stores the options, and outdates the pairs that were made with others. Throws FileError for
/// options that the stored images were not made with. Other cameras are taken if the run
/// `adds_images`.
void adopt_options(Connection& connection, const ColmapOptions& options, bool adds_images);

}  // namespace cudasift::colmap
