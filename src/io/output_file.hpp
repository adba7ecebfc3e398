#pragma once

#include <filesystem>
#include <string_view>

#include <cudasift/error.hpp>

namespace cudasift::io {

/// The file system is full or read-only, so the next file would fail too.
class OutputFailure : public FileError {
 public:
  using FileError::FileError;
};

/// Makes the folder, and throws FileError unless a file can be written in it.
void require_writable_folder(const std::filesystem::path& folder);

/// A file that takes its place only on `commit`: whatever stops the program, its path holds all of
/// it or is as it was. Makes its folders. Throws FileError. May be made on any thread.
class WholeFile {
 public:
  explicit WholeFile(std::filesystem::path path);
  WholeFile(const WholeFile&) = delete;
  WholeFile& operator=(const WholeFile&) = delete;
  ~WholeFile();

  void append(std::string_view bytes);
  void commit();

 private:
  [[noreturn]] void fail(int error) const;
  bool link_as(const std::filesystem::path& name) const;

  std::filesystem::path path_;
  std::filesystem::path stand_in_;
  bool has_stand_in_ = false;
  int descriptor_ = -1;
};

/// Writes `bytes` as a WholeFile.
void write_whole_file(const std::filesystem::path& path, std::string_view bytes);

}  // namespace cudasift::io
