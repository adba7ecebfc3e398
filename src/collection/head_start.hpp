#pragma once

#include <atomic>
#include <future>
#include <optional>
#include <vector>

#include <cudasift/image_file.hpp>

#include "collection/inputs.hpp"

namespace cudasift::collection {

struct ReadFile {
  /// Throws FileError.
  explicit ReadFile(const std::filesystem::path& path);

  std::string
      stamp;  ///< From before it was read, so that a change meanwhile shows in the next run.
  ImageFile file;
  std::optional<Image> image;  ///< If it has been decoded.
};

/// Reads and decodes a job's first images while its GPUs start, which takes as long as hundreds of
/// them do. It stops once the job has caught up with it, or it has filled its share of memory.
class HeadStart {
 public:
  HeadStart(const std::vector<Input>& images, int threads);
  HeadStart(const HeadStart&) = delete;
  HeadStart& operator=(const HeadStart&) = delete;
  ~HeadStart() { next_ = count_; }

  /// Gives each image once, and reads it now unless that has been begun. Any thread may call it.
  ReadFile take(std::size_t index);

 private:
  void read_ahead();

  const std::vector<Input>& images_;
  const std::size_t count_;
  std::vector<std::promise<ReadFile>> results_;
  std::vector<std::atomic<bool>> is_claimed_;
  std::atomic<std::size_t> next_ = 0;
  std::atomic<std::int64_t> bytes_left_;
  std::vector<std::future<void>> threads_;  // Last: they use the rest.
};

}  // namespace cudasift::collection
