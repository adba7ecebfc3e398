#pragma once

// Exact sums of products, in the widest form that each instruction set has. Every slot of a vector
// is a 32-bit word, and holds as many neighbouring elements of one descriptor as fit.
//
//   Query, Train   the types of the elements: 0 to 255 in a query, -128 to 127 in a train row
//   Word, Vector   one slot, and kWidth of them
//   kQueries       the queries that the registers can compare with two vectors at once
//   kLeastToScreen two sets of this size or more are matched sooner through screen.hpp
//   accumulate     adds to each slot of `sums` the products of its elements with those of `query`
//   run            calls a function with everything inlined and compiled for the instruction set

#ifdef __x86_64__
#include <immintrin.h>
#endif

#include <cstdint>

#include <cudasift/features.hpp>

namespace cudasift::match {

/// For the few distances that are taken one by one.
inline int squared_distance(const std::uint8_t* a, const std::uint8_t* b) {
  // Made apart, or the compiler would not see the products of 16 bits that the CPU can sum in
  // pairs.
  std::int16_t differences[kDescriptorBytes];
  for (int i = 0; i < kDescriptorBytes; ++i)
    differences[i] = static_cast<std::int16_t>(a[i] - b[i]);
  int sum = 0;
  for (const std::int16_t difference : differences) sum += difference * difference;
  return sum;
}

/// Floats are exact here, since no sum reaches 2^24, and every CPU multiplies them quickly.
struct PortableProducts {
  using Query = float;
  using Train = float;
  using Word = float;
  using Vector [[gnu::vector_size(16)]] = float;
  using Integers [[gnu::vector_size(16)]] = std::int32_t;
  static constexpr int kWidth = 4;
  static constexpr int kQueries = 4;
  static constexpr int kLeastToScreen = 1200;

  static void accumulate(Vector& sums, Word query, const Vector& trains) { sums += query * trains; }

  template <class Body>
  [[gnu::flatten]] static void run(const Body& body) {
    body();
  }
};

#ifdef __x86_64__

struct Avx2Products {
  using Query = std::int16_t;
  using Train = std::int16_t;
  using Word = std::int32_t;
  using Vector [[gnu::vector_size(32)]] = std::int32_t;
  using Integers = Vector;
  static constexpr int kWidth = 8;
  static constexpr int kQueries = 4;
  static constexpr int kLeastToScreen = 1200;

  [[gnu::target("avx2")]] static void accumulate(Vector& sums, Word query, const Vector& trains) {
    sums += reinterpret_cast<Vector>(
        _mm256_madd_epi16(_mm256_set1_epi32(query), reinterpret_cast<__m256i>(trains)));
  }

  template <class Body>
  [[gnu::target("avx2"), gnu::flatten]] static void run(const Body& body) {
    body();
  }
};

struct VnniProducts {
  using Query = std::uint8_t;
  using Train = std::int8_t;
  using Word = std::int32_t;
  using Vector [[gnu::vector_size(64)]] = std::int32_t;
  using Integers = Vector;
  static constexpr int kWidth = 16;
  static constexpr int kQueries = 8;
  static constexpr int kLeastToScreen = 5000;

  [[gnu::target("avx512vnni")]] static void accumulate(Vector& sums, Word query,
                                                       const Vector& trains) {
    sums = reinterpret_cast<Vector>(_mm512_dpbusd_epi32(reinterpret_cast<__m512i>(sums),
                                                        _mm512_set1_epi32(query),
                                                        reinterpret_cast<__m512i>(trains)));
  }

  template <class Body>
  [[gnu::target("avx512vnni,avx512bw,avx512vl"), gnu::flatten]] static void run(const Body& body) {
    body();
  }
};

#endif

}  // namespace cudasift::match
