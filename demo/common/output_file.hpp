#pragma once

#include <filesystem>
#include <string_view>

namespace cudasift::demo {

/// Writes `bytes` to `path`, making its folders. Whatever stops the program, `path` holds all of
/// them or is as it was. Throws FileError. May run on any thread.
void write_whole_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace cudasift::demo
