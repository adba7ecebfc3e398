#include "collection/journal.hpp"

#include <iterator>
#include <sstream>

namespace cudasift::collection {
namespace {

namespace fs = std::filesystem;

std::string digest(const std::string& entry) {
  return std::to_string(std::hash<std::string>()(entry));
}

}  // namespace

std::string stamp(const std::vector<fs::path>& files) {
  std::ostringstream text;
  for (const fs::path& file : files) {
    std::error_code absent;
    text << fs::canonical(file, absent) << fs::file_size(file, absent) << ' '
         << fs::last_write_time(file, absent).time_since_epoch().count();
  }
  return text.str();
}

Journal::Journal(const fs::path& folder) : path_(folder / ".cudasift-done") {
  std::ifstream file(path_);
  earlier_.insert(std::istream_iterator<std::string>(file), {});
}

bool Journal::has(const std::string& entry) const { return earlier_.contains(digest(entry)); }

void Journal::add(const std::string& entry) {
  const std::lock_guard lock(mutex_);
  if (!file_.is_open()) file_.open(path_, std::ios::app);
  file_ << digest(entry) << '\n' << std::flush;
}

}  // namespace cudasift::collection
