#pragma once

#include <filesystem>

#include <cudasift/features.hpp>

namespace cudasift::demo {

/// Writes one structured NumPy array: the fields of Keypoint, then `descriptor` if `described`.
/// The file is whole or absent. Throws FileError.
void write_npy(const std::filesystem::path& path, const Features& features, bool described = true);

}  // namespace cudasift::demo
