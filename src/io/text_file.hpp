#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace cudasift::io {

inline constexpr const char* kSpaces = " \t";

std::string trimmed(const std::string& text);

/// The trimmed lines of a UTF-8 file, with any system's line ends and with or without a byte order
/// mark. Throws FileError.
std::vector<std::string> read_lines(const std::filesystem::path& path);

}  // namespace cudasift::io
