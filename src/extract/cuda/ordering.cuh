#pragma once

// Block-wide steps that keep lists in order. Every thread of the block must call them.

#include <cstdint>

#include "extract/cuda/arrays.hpp"
#include "runtime/cuda/block_scan.cuh"

namespace cudasift::gpu {

template <int Threads>
__device__ int sum_of(const int* values, int count) {
  int sum = 0;
  for (int i = threadIdx.x; i < count; i += Threads) sum += values[i];
  return block_scan<Threads>(sum).total;
}

/// Calls `visit(bit, rank)` for each set bit among the kSitesPerPart that the block takes from a
/// bitmap of `size` bits, where `rank` counts those before it. Returns their number.
/// `place(i)` is where the block's bit i lies, and must keep each thread's share together.
///
/// Set bits are sparse, so they go through a queue that gives each thread one.
template <int Threads, class Place, class Visit>
__device__ int for_each_bit(const std::uint32_t* bitmap, std::int64_t size, Place place,
                            Visit visit) {
  constexpr int kBitsPerThread = kSitesPerPart / Threads;
  constexpr int kWords = kBitsPerThread / 32;
  constexpr int kQueueLength = 1024;
  __shared__ std::uint16_t queue[kQueueLength];

  const int own_start = threadIdx.x * kBitsPerThread;
  struct alignas(16) Words {
    std::uint32_t at[kWords];
  } words{};
  if (place(own_start) < size)
    words = *reinterpret_cast<const Words*>(bitmap + place(own_start) / 32);
  int count = 0;
  for (const std::uint32_t word : words.at) count += __popc(word);
  auto [rank, total] = block_scan<Threads>(count);

  for (int begin = 0; begin < total; begin += kQueueLength) {
    const int end = min(begin + kQueueLength, total);
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      for (std::uint32_t& word = words.at[i]; word != 0 && rank < end; word &= word - 1) {
        queue[rank++ - begin] = own_start + 32 * i + __ffs(word) - 1;
      }
    }
    __syncthreads();
    for (int i = begin + threadIdx.x; i < end; i += Threads) {
      visit(place(queue[i - begin]), i);
    }
    __syncthreads();
  }
  return total;
}

}  // namespace cudasift::gpu
