#pragma once

#include <functional>

#include <cudasift/features.hpp>

#include "runtime/copy_threads.hpp"

namespace cudasift::gpu {

/// Adds rows to a result, as they arrive from the card.
///
/// Fresh memory costs more to touch than to fill, and several threads can share a copy only into
/// rows that the vectors already have. So both are seen to beforehand, while the host would wait.
class Appendix {
 public:
  Appendix(Features& features, bool with_descriptors, CopyThreads& threads);
  Appendix(const Appendix&) = delete;
  Appendix& operator=(const Appendix&) = delete;
  /// Takes away the rows that were never filled.
  ~Appendix();

  /// Gets ready for this many rows in all, as far as it comes before `is_due()`. A later call may
  /// give another number.
  void prepare(int rows, const std::function<bool()>& is_due);
  void add(const FeaturesView& portion, int rows);

 private:
  void resize(std::size_t rows);
  void map_fresh_pages(std::size_t begin, std::size_t end) const;

  Features& features_;
  const bool with_descriptors_;
  CopyThreads& threads_;
  std::size_t filled_;
};

}  // namespace cudasift::gpu
