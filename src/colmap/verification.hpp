#pragma once

#include "colmap/database.hpp"

namespace cudasift::colmap {

/// Where only some pairs were matched, COLMAP needs a list of them to verify them. Writes it beside
/// the database and returns its path, or else an empty one.
///
/// Such a list cannot name an image with a space, so those pairs are verified here.
std::filesystem::path prepare_verification(Database& database, int threads);

}  // namespace cudasift::colmap
