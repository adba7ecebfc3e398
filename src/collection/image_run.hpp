#pragma once

#include <charconv>
#include <map>

#include <cudasift/collection.hpp>

#include "collection/masks.hpp"

namespace cudasift::collection {

/// The shortest text that reads back as the same number.
template <class Number>
std::string spelled(Number number) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), number).ptr};
}

/// All that decides a result but the masks. Databases store these names.
std::map<std::string, std::string> settings(const FileExtraction& extraction);

/// The caller's Progress, or one that ignores everything.
Progress& or_silent(Progress* progress);

/// The extraction stage of a job: takes each image through a dispatcher, on several threads.
class ImageRun {
 public:
  /// `store` runs for one image at a time, in their order. What it throws ends the run.
  struct Result {
    ImageOutcome outcome;
    std::function<void()> store;
  };

  /// The devices start in the background.
  ImageRun(const FileExtraction& extraction, Progress& progress);

  Dispatcher& dispatcher() { return dispatcher_; }
  const Masks& masks() const { return masks_; }
  int threads() const { return threads_; }
  bool is_cancelled() const { return is_cancelled_; }

  /// Calls `work` for each index of `inputs.images`. What it throws fails that image alone.
  ExtractionSummary run(const Inputs& inputs, const std::function<Result(std::size_t)>& work);

 private:
  bool has_no_device() const;

  Progress& progress_;
  Dispatcher dispatcher_;
  const Masks masks_;
  int threads_;
  bool is_cancelled_ = false;
};

}  // namespace cudasift::collection
