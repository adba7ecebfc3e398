#pragma once

#include <chrono>
#include <cstddef>

namespace cudasift::demo {

/// A line on stderr that shows how far a job is. It draws nothing unless that is a terminal.
class ProgressBar {
 public:
  /// `unit` is a plural, such as "images".
  ProgressBar(std::size_t total, const char* unit);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { erase(); }

  void show(std::size_t done) const;
  /// Call before printing anything else.
  void erase() const;

 private:
  using Clock = std::chrono::steady_clock;

  std::size_t total_;
  const char* unit_;
  bool on_terminal_;
  Clock::time_point start_ = Clock::now();
};

}  // namespace cudasift::demo
