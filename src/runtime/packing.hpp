#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#ifdef __SSE2__
#include <emmintrin.h>
#endif

namespace cudasift {

/// Copies rows to pinned memory, and leaves them packed. On x86 it writes past the cache, from
/// which the card would have to pull each line while the core fills the next.
///
/// It takes bytes [begin, end) of the rows, counted as if they were packed already.
inline void pack_for_upload(void* target, const void* rows, std::size_t pitch,
                            std::size_t row_bytes, std::size_t begin, std::size_t end) {
  auto* next = static_cast<std::byte*>(target);
  while (begin < end) {
    const std::size_t column = begin % row_bytes;
    const std::size_t bytes =
        pitch == row_bytes ? end - begin : std::min(row_bytes - column, end - begin);
    const std::byte* source =
        static_cast<const std::byte*>(rows) + begin / row_bytes * pitch + column;
    std::size_t done = 0;
#ifdef __SSE2__
    // Parts of lines are slow to write that way, so short rows are not.
    constexpr std::size_t kLeastBytes = 4096;
    if (bytes >= kLeastBytes) {
      done = -reinterpret_cast<std::uintptr_t>(next) % sizeof(__m128i);
      std::memcpy(next, source, done);
      for (; done + sizeof(__m128i) <= bytes; done += sizeof(__m128i)) {
        _mm_stream_si128(reinterpret_cast<__m128i*>(next + done),
                         _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + done)));
      }
      _mm_sfence();
    }
#endif
    std::memcpy(next + done, source + done, bytes - done);
    next += bytes;
    begin += bytes;
  }
}

}  // namespace cudasift
