#include "extract/shared_round.hpp"

#include <exception>
#include <numeric>
#include <ranges>
#include <utility>

namespace cudasift {

SharedRound::SharedRound(std::vector<Part> parts)
    : parts_(std::move(parts)), results_(parts_.size()), waiting_(parts_.size()) {
  std::ranges::iota(std::views::reverse(waiting_), 0);
}

bool SharedRound::is_open() const {
  const std::lock_guard lock(mutex_);
  return !abandoned_ && !waiting_.empty();
}

void SharedRound::help(const Extract& extract) {
  std::unique_lock lock(mutex_);
  while (!abandoned_ && !waiting_.empty()) {
    const std::size_t index = waiting_.back();
    waiting_.pop_back();
    ++running_;
    lock.unlock();
    std::exception_ptr error;
    try {
      results_[index] = extract(parts_[index]);
    } catch (...) {
      error = std::current_exception();
    }
    lock.lock();
    --running_;
    if (error) waiting_.push_back(index);
    part_ended_.notify_all();
    if (error) std::rethrow_exception(error);
  }
}

std::vector<Features> SharedRound::finish(const Extract& extract) {
  try {
    for (;;) {
      help(extract);
      std::unique_lock lock(mutex_);
      part_ended_.wait(lock, [this] { return running_ == 0 || !waiting_.empty(); });
      if (waiting_.empty()) return std::move(results_);
    }
  } catch (...) {
    std::unique_lock lock(mutex_);
    abandoned_ = true;
    part_ended_.wait(lock, [this] { return running_ == 0; });
    throw;
  }
}

}  // namespace cudasift
