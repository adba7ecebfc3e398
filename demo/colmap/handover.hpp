#pragma once

#include <string>

#include "colmap/database.hpp"

namespace cudasift::demo {

/// Readies the matches for COLMAP's verification, and returns the shell commands that then verify
/// and reconstruct.
///
/// Where only some pairs were matched, COLMAP needs a list of them, which is written beside the
/// database. Such a list cannot name an image with a space, so those pairs are verified here.
std::string hand_over(Database& database, const std::filesystem::path& image_folder, int threads);

}  // namespace cudasift::demo
