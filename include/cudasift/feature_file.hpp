#pragma once

// Link cudasift::files.

#include <filesystem>

#include <cudasift/features.hpp>

namespace cudasift {

/// Writes one structured NumPy array: the fields of Keypoint, then `descriptor` if `described`,
/// then `shape` if there are shapes. The file is whole or absent, and its folders are made. Throws
/// FileError.
CUDASIFT_API void write_features(const std::filesystem::path& path, const Features& features,
                                 bool described = true);

/// Reads what `write_features` or Python's `Features.save` wrote. Throws FileError.
CUDASIFT_API Features read_features(const std::filesystem::path& path);

}  // namespace cudasift
