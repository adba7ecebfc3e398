#pragma once

// The team of team.hpp on a GPU. Each call ends at a barrier, and has another between its first
// write to shared memory and the last call's reads.

#include <cub/block/block_reduce.cuh>

#include "geometry/pairs.hpp"
#include "geometry/team.hpp"
#include "runtime/cuda/block_scan.cuh"

namespace cudasift::geometry {

template <std::size_t N>
__device__ Sums<N> plus(Sums<N> left, const Sums<N>& right) {
#pragma unroll
  for (std::size_t k = 0; k < N; ++k) left[k] += right[k];
  return left;
}

/// One thread by itself. The lanes of a warp read the same pair, so each load is a broadcast.
struct Member {
  template <std::size_t N, class Terms>
  __device__ static Sums<N> sum(int count, const Terms& terms) {
    Sums<N> sums{};
#pragma unroll 8
    for (int i = 0; i < count; ++i) sums = plus(sums, terms(i));
    return sums;
  }
};

/// A block of `Threads`.
template <int Threads>
struct BlockTeam {
  static constexpr int kTrials = Threads;

  template <std::size_t N, class Terms>
  __device__ static Sums<N> sum(int count, const Terms& terms) {
    Sums<N> sums{};
#pragma unroll 4
    for (int i = threadIdx.x; i < count; i += Threads) sums = plus(sums, terms(i));
    return reduce(sums,
                  [](const Sums<N>& left, const Sums<N>& right) { return plus(left, right); });
  }

  template <std::size_t N, class Terms>
  __device__ static Sums<N> least(int count, const Terms& terms) {
    const auto lower = [](Sums<N> left, const Sums<N>& right) {
      for (std::size_t k = 0; k < N; ++k) left[k] = fminf(left[k], right[k]);
      return left;
    };
    Sums<N> minima;
    for (std::size_t k = 0; k < N; ++k) minima[k] = INFINITY;
    for (int i = threadIdx.x; i < count; i += Threads) minima = lower(minima, terms(i));
    return reduce(minima, lower);
  }

  template <class Cell>
  __device__ static int count_distinct(int count, const Cell& cell) {
    constexpr int kWordBits = 32;
    __shared__ unsigned seen[kCells / kWordBits];
    for_each(kCells / kWordBits, [&](int word) { seen[word] = 0; });
    return static_cast<int>(sum<1>(count, [&](int i) {
      const int index = cell(i);
      if (index == kNoCell) return Sums<1>{};
      const unsigned bit = 1U << index % kWordBits;
      return Sums<1>{(atomicOr(&seen[index / kWordBits], bit) & bit) == 0 ? 1.0F : 0.0F};
    })[0]);
  }

  template <class Work>
  __device__ static void for_each(int count, const Work& work) {
#pragma unroll 4
    for (int i = threadIdx.x; i < count; i += Threads) work(i);
    __syncthreads();
  }

  template <class Predicate>
  __device__ static Pairs select(const Pairs& pairs, const Predicate& is_wanted) {
    __shared__ Pair selected[kMostSelected];
    int count = 0;
    for (int first = 0; first < pairs.count && count < kMostSelected; first += Threads) {
      const int i = first + threadIdx.x;
      const bool wanted = i < pairs.count && is_wanted(pairs[i]);
      const gpu::Scan scan = gpu::block_scan<Threads>(wanted);
      if (wanted && count + scan.before < kMostSelected) selected[count + scan.before] = pairs[i];
      count += scan.total;
    }
    __syncthreads();
    return {selected, min(count, kMostSelected)};
  }

  template <class Trial>
  __device__ static auto best(const Trial& trial) {
    auto own = trial(Member{}, threadIdx.x);
    // Scores are not negative, so their bits order as they do. Ties go to the first member.
    const std::uint64_t standing =
        std::uint64_t{bit_cast<std::uint32_t>(own.score)} << 32 | (Threads - threadIdx.x);
    const std::uint64_t highest =
        reduce(standing, [](std::uint64_t a, std::uint64_t b) { return a > b ? a : b; });
    return broadcast(own, standing == highest);
  }

 private:
  template <class Value, class Combine>
  __device__ static Value reduce(const Value& own, const Combine& combine) {
    using Reduce = cub::BlockReduce<Value, Threads>;
    __shared__ typename Reduce::TempStorage storage;
    return broadcast(Reduce(storage).Reduce(own, combine), threadIdx.x == 0);
  }

  // Each use follows a reduction, whose barrier keeps it from overwriting the last too soon.
  template <class Value>
  __device__ static Value broadcast(const Value& own, bool is_source) {
    __shared__ cub::Uninitialized<Value> shared;
    if (is_source) shared.Alias() = own;
    __syncthreads();
    return shared.Alias();
  }
};

}  // namespace cudasift::geometry
