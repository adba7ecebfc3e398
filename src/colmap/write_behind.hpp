#pragma once

#include <cstdio>
#include <filesystem>
#include <memory>
#include <thread>

namespace cudasift::colmap {

/// Sends what is written to a file on to the disk at once. Left alone, the system would start on
/// that only when a commit waits for it, so the disk and the writer would take turns.
class WriteBehind {
 public:
  /// Closing any handle of a file ends the process's locks on it, so this must outlive them.
  explicit WriteBehind(const std::filesystem::path& path);

 private:
  struct Close {
    void operator()(std::FILE* file) const { std::fclose(file); }
  };

  std::unique_ptr<std::FILE, Close> file_;
  std::jthread thread_;  // Last: it uses the rest.
};

}  // namespace cudasift::colmap
