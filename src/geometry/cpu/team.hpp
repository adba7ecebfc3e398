#pragma once

#include <algorithm>
#include <bitset>
#include <cmath>
#include <numeric>

#include "geometry/pairs.hpp"
#include "geometry/team.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::geometry {

/// A team of one thread, which sums in its vectors' slots.
class ThreadTeam {
 public:
  static constexpr int kTrials = 32;

  explicit ThreadTeam(cpu::InstructionSet set) : set_(set) {}

  template <std::size_t N, class Terms>
  Sums<N> sum(int count, const Terms& given) const {
    Sums<N> total;
    cpu::vectorise(set_, [&](auto vector_width) {
      constexpr int kWidth = vector_width;
      // NOLINTNEXTLINE(performance-unnecessary-copy-initialization)
      const Terms terms = given;  // Its captures then stay in registers, which lets GCC vectorise.
      float partial[N][kWidth] = {};
      const auto add = [&](int first, int size) {
#pragma GCC unroll 1  // Unrolled, the loop would be gone before the vectoriser sees it.
        for (int slot = 0; slot < size; ++slot) {
          const Sums<N> values = terms(first + slot);
          CUDASIFT_UNROLL
          for (std::size_t k = 0; k < N; ++k) partial[k][slot] += values[k];
        }
      };
      const int whole = count - count % kWidth;
      for (int first = 0; first < whole; first += kWidth) add(first, kWidth);
      add(whole, count - whole);
      for (std::size_t k = 0; k < N; ++k) {
        total[k] = std::accumulate(partial[k], partial[k] + kWidth, 0.0F);
      }
    });
    return total;
  }

  template <std::size_t N, class Terms>
  static Sums<N> least(int count, const Terms& terms) {
    Sums<N> minima;
    minima.fill(INFINITY);
    for (int i = 0; i < count; ++i) {
      const Sums<N> values = terms(i);
      for (std::size_t k = 0; k < N; ++k) minima[k] = std::min(minima[k], values[k]);
    }
    return minima;
  }

  template <class Cell>
  static int count_distinct(int count, const Cell& cell) {
    std::bitset<kCells> seen;
    for (int i = 0; i < count; ++i) {
      if (const int index = cell(i); index != kNoCell) seen.set(index);
    }
    return static_cast<int>(seen.count());
  }

  template <class Work>
  static void for_each(int count, const Work& work) {
    for (int i = 0; i < count; ++i) work(i);
  }

  template <class Predicate>
  Pairs select(const Pairs& pairs, const Predicate& is_wanted) const {
    int count = 0;
    for (int i = 0; i < pairs.count && count < kMostSelected; ++i) {
      if (is_wanted(pairs[i])) selected_[count++] = pairs[i];
    }
    return {selected_, count};
  }

  template <class Trial>
  auto best(const Trial& trial) const {
    decltype(trial(*this, 0)) winner{};
    for (int i = 0; i < kTrials; ++i) {
      if (const auto result = trial(*this, i); result.score > winner.score) winner = result;
    }
    return winner;
  }

 private:
  cpu::InstructionSet set_;
  mutable Pair selected_[kMostSelected];
};

}  // namespace cudasift::geometry
