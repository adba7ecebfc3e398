#pragma once

#include <condition_variable>
#include <functional>
#include <mutex>
#include <vector>

#include <cudasift/features.hpp>

#include "extract/job.hpp"

namespace cudasift {

/// One part of an extraction, as any device of the same kind can do it.
struct Part {
  Job job;
  double density;  ///< The features a pixel that were planned for.
  int capacity;    ///< Of its lists, in features.
};

/// The parts of one round, which other threads may take a share of. Its owner never waits for a
/// helper to arrive, only for the parts that one has begun.
class SharedRound {
 public:
  using Extract = std::function<Features(const Part&)>;

  explicit SharedRound(std::vector<Part> parts);

  /// Whether a helper that came now would find work.
  bool is_open() const;
  /// Does parts until none is left. One that throws is left to the others.
  void help(const Extract& extract);
  /// For the owner: does the rest, and returns each part's features. Once it has returned or
  /// thrown, no helper touches the parts' memory.
  std::vector<Features> finish(const Extract& extract);

 private:
  const std::vector<Part> parts_;
  std::vector<Features> results_;
  mutable std::mutex mutex_;
  std::condition_variable part_ended_;
  std::vector<std::size_t> waiting_;
  int running_ = 0;
  bool abandoned_ = false;
};

}  // namespace cudasift
