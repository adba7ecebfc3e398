#pragma once

#include <chrono>
#include <cstddef>
#include <map>
#include <mutex>
#include <string>
#include <vector>

#include <cudasift/dispatcher.hpp>

#include "common/progress_bar.hpp"

namespace cudasift::demo {

struct ImageOutcome {
  enum Kind { done, skipped, failed } kind;
  std::string text;  ///< Lines for stdout, or the error.
};

/// Whether no device is left.
bool all_failed(const std::vector<DeviceReport>& devices);

/// Counts the images' outcomes, and prints them in the order of the inputs.
class Tally {
 public:
  explicit Tally(std::size_t total) : total_(total), bar_(total, "images") {}

  /// Any thread may call it.
  void add(std::size_t index, ImageOutcome outcome);
  /// Prints the outcomes still held back, and the summary by device.
  void finish(const std::vector<DeviceReport>& devices);
  bool is_complete() const { return done_ + skipped_ == total_; }

 private:
  using Clock = std::chrono::steady_clock;

  const std::size_t total_;
  const Clock::time_point start_ = Clock::now();
  const ProgressBar bar_;
  std::mutex mutex_;
  std::map<std::size_t, ImageOutcome> held_back_;
  std::size_t printed_ = 0;
  std::size_t done_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace cudasift::demo
