#pragma once

#include <cerrno>
#include <filesystem>
#include <stdexcept>
#include <string>
#include <system_error>

namespace cudasift::demo {

/// Reads "<path>: <cause>".
class FileError : public std::runtime_error {
 public:
  FileError(const std::filesystem::path& path, const std::string& cause)
      : std::runtime_error(path.string() + ": " + cause) {}

  /// Takes the cause from errno.
  explicit FileError(const std::filesystem::path& path)
      : FileError(path, std::generic_category().message(errno)) {}
};

/// Returns `work()`. Whatever it throws comes out as a FileError, about `path` unless it is one.
template <class Work>
auto naming_file(const std::filesystem::path& path, Work work) {
  try {
    return work();
  } catch (const FileError&) {
    throw;
  } catch (const std::exception& error) {
    throw FileError(path, error.what());
  }
}

}  // namespace cudasift::demo
