#pragma once

// Block-wide steps that keep lists in order. Every thread of the block must call them.

#include <cstdint>

#include "runtime/cuda/block_scan.cuh"

namespace cudasift::gpu {

template <int Threads>
__device__ int sum_of(const int* values, int count) {
  int sum = 0;
  for (int i = threadIdx.x; i < count; i += Threads) sum += values[i];
  return block_scan<Threads>(sum).total;
}

/// Calls `visit(bit, rank)` for each set bit among the `Bits` that the block takes from a
/// bitmap of `size` bits, where `rank` counts those before it. Returns their number.
/// `place(i)` is where the block's bit i lies, and must keep each thread's share together.
///
/// Set bits are sparse, so they go through a queue that gives each thread one. The block calls
/// `visit` as a whole, with a negative `bit` in the threads that have none.
template <int Threads, int Bits, class Place, class Visit>
__device__ int for_each_bit(const std::uint32_t* bitmap, std::int64_t size, Place place,
                            Visit visit) {
  constexpr int kBitsPerThread = Bits / Threads;
  constexpr int kWords = kBitsPerThread / 32;
  constexpr int kQueueLength = 4 * Threads;
  __shared__ std::uint16_t queue[kQueueLength];

  const int own_start = threadIdx.x * kBitsPerThread;
  struct alignas(16) Words {
    std::uint32_t at[kWords];
  };
  const auto load = [&] {
    if (place(own_start) >= size) return Words{};
    return *reinterpret_cast<const Words*>(bitmap + place(own_start) / 32);
  };
  Words words = load();
  int count = 0;
  for (const std::uint32_t word : words.at) count += __popc(word);
  const auto [before, total] = block_scan<Threads>(count);

  for (int begin = 0; begin < total; begin += kQueueLength) {
    const int end = min(begin + kQueueLength, total);
    int rank = before;
#pragma unroll
    for (int i = 0; i < kWords; ++i) {
      for (std::uint32_t word = words.at[i]; word != 0 && rank < end; word &= word - 1, ++rank) {
        if (rank >= begin) queue[rank - begin] = own_start + 32 * i + __ffs(word) - 1;
      }
    }
    __syncthreads();
    for (int first = begin; first < end; first += Threads) {
      const int i = first + threadIdx.x;
      visit(i < end ? place(queue[i - begin]) : -1, i);
    }
    __syncthreads();
    if (end == total) break;
    words = load();  // Keeping them would take registers from `visit`.
  }
  return total;
}

}  // namespace cudasift::gpu
