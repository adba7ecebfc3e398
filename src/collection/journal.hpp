#pragma once

#include <filesystem>
#include <fstream>
#include <mutex>
#include <string>
#include <unordered_set>
#include <vector>

namespace cudasift::collection {

/// Each file's place, size and time of change, as one text.
std::string stamp(const std::vector<std::filesystem::path>& files);

/// Remembers what was done, in a hidden file of the output folder. It only saves time: an entry
/// that is lost or torn has its image done again. Any thread may call it.
class Journal {
 public:
  explicit Journal(const std::filesystem::path& folder);

  /// Whether an earlier run added this entry.
  bool has(const std::string& entry) const;
  /// The folder must exist by now.
  void add(const std::string& entry);

 private:
  const std::filesystem::path path_;
  std::unordered_set<std::string> earlier_;
  std::mutex mutex_;
  std::ofstream file_;
};

}  // namespace cudasift::collection
