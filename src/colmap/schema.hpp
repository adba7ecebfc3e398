#pragma once

// The tables, and all that differs between the releases of COLMAP that may have made or opened
// them.

#include <cudasift/features.hpp>
#include <cudasift/image_file.hpp>

#include "colmap/connection.hpp"

namespace cudasift::colmap {

/// A pair's id is this times the lower image id, plus the higher.
inline constexpr std::int64_t kPairBase = 2'147'483'647;

/// Adds the tables, columns and frames that are lacking, and changes no row. Throws FileError for a
/// database that is not COLMAP's, or that holds other features than SIFT.
void complete_schema(Connection& connection);

/// Gives the image a frame of its own, and its camera a rig if it has none.
void add_frame(SQLite::Database& sql, std::int64_t image, std::int64_t camera);
void add_descriptors(SQLite::Database& sql, std::int64_t image,
                     const std::vector<Descriptor>& rows);
void add_position(SQLite::Database& sql, std::int64_t image, std::int64_t camera,
                  const GpsPosition& position);

/// Deletes all that belongs to these images alone.
void remove_images(SQLite::Database& sql, const std::vector<int>& images);

}  // namespace cudasift::colmap
