#pragma once

// Sums of products of bytes that wrap round at 16 bits, so twice as many fit a vector as in
// products.hpp.
//
//   Scores       a vector of such sums
//   kQueries     the queries that the registers can compare with two vectors at once
//   accumulate   adds to each slot the products of its two signed bytes with the query's two
//   at_most      a bit for each slot that is at most `limit`
//   run          calls a function with everything inlined and compiled for the instruction set

#ifdef __x86_64__

#include <immintrin.h>

#include <cstdint>

namespace cudasift::match {

struct Avx2Scores {
  using Scores [[gnu::vector_size(32)]] = std::uint16_t;
  static constexpr int kQueries = 4;

  [[gnu::target("avx2")]] static void accumulate(Scores& sums, std::uint32_t query,
                                                 const Scores& trains) {
    sums += reinterpret_cast<Scores>(_mm256_maddubs_epi16(
        _mm256_set1_epi32(static_cast<int>(query)), reinterpret_cast<__m256i>(trains)));
  }

  [[gnu::target("avx2")]] static std::uint32_t at_most(const Scores& scores, std::uint16_t limit) {
    const auto flags = reinterpret_cast<__m256i>(scores <= limit);
    return _mm_movemask_epi8(
        _mm_packs_epi16(_mm256_castsi256_si128(flags), _mm256_extracti128_si256(flags, 1)));
  }

  template <class Body>
  [[gnu::target("avx2,fma"), gnu::flatten]] static void run(const Body& body) {
    body();
  }
};

struct Avx512Scores {
  using Scores [[gnu::vector_size(64)]] = std::uint16_t;
  static constexpr int kQueries = 8;

  [[gnu::target("avx512bw")]] static void accumulate(Scores& sums, std::uint32_t query,
                                                     const Scores& trains) {
    sums += reinterpret_cast<Scores>(_mm512_maddubs_epi16(
        _mm512_set1_epi32(static_cast<int>(query)), reinterpret_cast<__m512i>(trains)));
  }

  [[gnu::target("avx512bw")]] static std::uint32_t at_most(const Scores& scores,
                                                           std::uint16_t limit) {
    return _mm512_cmple_epu16_mask(reinterpret_cast<__m512i>(scores),
                                   _mm512_set1_epi16(static_cast<short>(limit)));
  }

  template <class Body>
  [[gnu::target("avx512bw,avx512vl,fma"), gnu::flatten]] static void run(const Body& body) {
    body();
  }
};

}  // namespace cudasift::match

#endif
