#pragma once

#include <filesystem>
#include <string>

#include <cudasift/features.hpp>

namespace cudasift::test {

std::string read_file(const std::filesystem::path& path);

/// Reads what `cudasift extract` wrote. Throws if the file is missing or not whole.
Features read_npy(const std::filesystem::path& path);

}  // namespace cudasift::test
