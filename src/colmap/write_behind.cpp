#include "colmap/write_behind.hpp"

#include <fcntl.h>

#include <condition_variable>

namespace cudasift::colmap {

// Errors are left to the commit, which meets them too.
WriteBehind::WriteBehind(const std::filesystem::path& path)
    : file_(std::fopen(path.c_str(), "re")) {
  if (!file_) return;
  thread_ = std::jthread([descriptor = fileno(file_.get())](const std::stop_token& stop) {
    constexpr std::chrono::milliseconds kPause(10);
    std::mutex mutex;
    std::unique_lock lock(mutex);
    std::condition_variable_any alarm;
    while (!alarm.wait_for(lock, stop, kPause, [&] { return stop.stop_requested(); }))
      sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE);
  });
}

}  // namespace cudasift::colmap
