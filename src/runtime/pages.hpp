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

/// For a block from malloc. A smaller one may lie in its heaps, which huge pages would bloat for
/// good.
inline void prefer_huge_pages_if_mapped(void* data, std::size_t bytes) {
  constexpr std::size_t kAlwaysMapped = std::size_t{32} << 20;
  if (bytes >= kAlwaysMapped) prefer_huge_pages(data, bytes);
}

inline constexpr std::size_t kPage = 4096;

/// Whether the page at or after `data` has been touched. If not, the rest of its block is likely
/// fresh too.
inline bool is_mapped(void* data) {
  std::size_t room = kPage;
  unsigned char is_resident = 0;
  return mincore(std::align(kPage, 1, data, room), 1, &is_resident) == 0 && (is_resident & 1) != 0;
}

/// Maps fresh memory in one go, which takes half as long as a fault for each page. Linux
/// before 5.14 ignores the request.
inline void map_pages(void* data, std::size_t bytes) {
  constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack.
  if (std::align(kPage, 1, data, bytes) != nullptr) madvise(data, bytes, kPopulateWrite);
}

}  // namespace cudasift
