#pragma once

#include <sys/mman.h>

#include <cstddef>
#include <memory>

namespace cudasift {

inline constexpr std::size_t kHugePage = std::size_t{2} << 20;

/// Huge pages halve the cost of first touching memory, and of walking down an image's columns.
inline void prefer_huge_pages(void* data, std::size_t bytes) {
  if (std::align(kHugePage, kHugePage, data, bytes) != nullptr) {
    madvise(data, bytes - bytes % kHugePage, MADV_HUGEPAGE);
  }
}

}  // namespace cudasift
