#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include <cudasift/image_file.hpp>

namespace cudasift::collection {

/// A job's images in the order of their names. Extraction fills it in from the front, while the
/// stages on pairs wait for the entries that they need.
class Roster {
 public:
  struct Entry {
    std::string name;
    int number = 0;  ///< In the store; 0 for an image that is not there.
    std::optional<GpsPosition> position{};
  };

  explicit Roster(std::vector<Entry> entries) : entries_(std::move(entries)) {}

  int size() const { return static_cast<int>(entries_.size()); }
  /// Only extraction may touch an entry that is not settled, but for its name.
  Entry& operator[](int place) { return entries_[place]; }

  /// The first `count` entries will change no more.
  void settle(int count) {
    const std::lock_guard lock(mutex_);
    settled_ = count;
    advanced_.notify_all();
  }

  /// Waits until the first `count` are settled. Returns false if it was told to stop.
  bool wait_for(int count, const std::stop_token& stop) {
    std::unique_lock lock(mutex_);
    return advanced_.wait(lock, stop, [&] { return settled_ >= count; }) && !stop.stop_requested();
  }

 private:
  std::vector<Entry> entries_;
  std::mutex mutex_;
  std::condition_variable_any advanced_;
  int settled_ = 0;
};

}  // namespace cudasift::collection
