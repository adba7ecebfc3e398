#pragma once

// Keeps the best keypoints of a list in their order, by a radix selection within one block. CUB's
// device-wide selections need their count on the host.

#include "extract/cuda/ordering.cuh"
#include "extract/sift/keypoint.hpp"

namespace cudasift::gpu {

inline constexpr int kSelectThreads = 1024;
/// A thread reads this many first words with one load.
inline constexpr int kRanksPerThread = 4;

struct RankedList {
  Keypoint* keypoints;
  const std::uint32_t* first_words;
  int size;
  Keep keep;

  __device__ sift::Rank rank(int index) const { return {keypoints[index], keep}; }

  /// Loads the first words of the ranks from keypoint `first` on. Past the list's end they are the
  /// worst possible.
  __device__ void load(int first, std::uint32_t (&words)[kRanksPerThread]) const {
    if (first + kRanksPerThread <= size) {
      reinterpret_cast<uint4&>(words) = *reinterpret_cast<const uint4*>(first_words + first);
      return;
    }
    for (int i = 0; i < kRanksPerThread; ++i) {
      words[i] = first + i < size ? first_words[first + i] : ~0U;
    }
  }
};

/// The leading bits of a Rank that are known so far.
struct RankPrefix {
  sift::Rank rank;
  int word;
  std::uint32_t mask;  ///< The known bits of that word. Earlier words are known whole.

  /// Calls `visit(index, word)` for each keypoint whose rank begins with this prefix, with the
  /// first word of its rank that is not known whole.
  template <class Visit>
  __device__ void for_each_match(const RankedList& list, Visit visit) const {
    const std::uint32_t first_mask = word == 0 ? mask : ~0U;
    const std::uint32_t first_word = rank.words[0];
    for (int first = threadIdx.x * kRanksPerThread; first < list.size;
         first += kSelectThreads * kRanksPerThread) {
      alignas(16) std::uint32_t words[kRanksPerThread];
      list.load(first, words);
#pragma unroll
      for (int i = 0; i < kRanksPerThread; ++i) {
        if ((words[i] & first_mask) != first_word || first + i >= list.size) continue;
        if (word == 0 || matches_rest(list.rank(first + i), words[i])) visit(first + i, words[i]);
      }
    }
  }

 private:
  __device__ bool matches_rest(const sift::Rank& other, std::uint32_t& unfinished) const {
    bool matches = true;
#pragma unroll
    for (int i = 1; i < sift::Rank::kWords; ++i) {
      if (i < word) matches &= other.words[i] == rank.words[i];
      if (i == word) unfinished = other.words[i];
    }
    return matches && (unfinished & mask) == rank.words[word];
  }
};

/// The rank of the `place`th best keypoint, counting from 1. Each pass fixes more of its leading
/// bits, until so few keypoints begin with them that they can all be compared.
__device__ inline sift::Rank find_rank(const RankedList& list, int place) {
  constexpr int kDigitBits = 12;
  constexpr int kDigitsPerThread = (1 << kDigitBits) / kSelectThreads;
  constexpr int kMostFinalists = 256;
  __shared__ int histogram[1 << kDigitBits];
  __shared__ RankPrefix prefix;
  __shared__ int matching;  // Keypoints that begin with the prefix.
  __shared__ int place_among_them;
  __shared__ sift::Rank finalists[kMostFinalists];
  __shared__ int finalist_count;
  if (threadIdx.x == 0) {
    prefix = {};
    matching = list.size;
    place_among_them = place;
    finalist_count = 0;
  }
  __syncthreads();

  while (matching > kMostFinalists) {
    if (prefix.word == sift::Rank::kWords) return prefix.rank;
    place = place_among_them;
    const int shift = max(32 - __popc(prefix.mask) - kDigitBits, 0);
    int* const own = histogram + threadIdx.x * kDigitsPerThread;
    for (int i = 0; i < kDigitsPerThread; ++i) own[i] = 0;
    __syncthreads();
    const std::uint32_t unknown = ~prefix.mask;
    prefix.for_each_match(list, [&](int /*index*/, std::uint32_t word) {
      atomicAdd(&histogram[(word & unknown) >> shift], 1);
    });
    __syncthreads();

    int own_sum = 0;
    for (int i = 0; i < kDigitsPerThread; ++i) own_sum += own[i];
    int before = block_scan<kSelectThreads>(own_sum).before;
    for (int i = 0; i < kDigitsPerThread; before += own[i++]) {
      if (before >= place || before + own[i] < place) continue;
      prefix.rank.words[prefix.word] |= (threadIdx.x * kDigitsPerThread + i) << shift;
      prefix.mask = shift > 0 ? ~0U << shift : 0;
      if (shift == 0) ++prefix.word;
      matching = own[i];
      place_among_them = place - before;
    }
    __syncthreads();
  }
  if (prefix.word == sift::Rank::kWords) return prefix.rank;

  prefix.for_each_match(list, [&](int index, std::uint32_t /*word*/) {
    finalists[atomicAdd(&finalist_count, 1)] = list.rank(index);
  });
  __syncthreads();
  if (threadIdx.x < matching) {
    const sift::Rank own = finalists[threadIdx.x];
    int better = 0;
    for (int i = 0; i < matching; ++i) {
      better += finalists[i] < own || (i < threadIdx.x && !(own < finalists[i]));
    }
    if (better + 1 == place_among_them) prefix.rank = own;
  }
  __syncthreads();
  return prefix.rank;
}

/// Moves the first `count` keypoints that are no worse than `worst` to the list's start.
__device__ inline void keep_up_to(const RankedList& list, const sift::Rank& worst, int count) {
  int kept = 0;
  for (int begin = 0; begin < list.size; begin += kSelectThreads * kRanksPerThread) {
    const int first = begin + threadIdx.x * kRanksPerThread;
    alignas(16) std::uint32_t words[kRanksPerThread];
    list.load(first, words);
    Keypoint keypoints[kRanksPerThread];
    unsigned stays = 0;
#pragma unroll
    for (int i = 0; i < kRanksPerThread; ++i) {
      if (words[i] > worst.words[0] || first + i >= list.size) continue;
      keypoints[i] = list.keypoints[first + i];
      if (!(worst < sift::Rank(keypoints[i], list.keep))) stays |= 1U << i;
    }
    // The scan's barriers also part the reads above from the writes below.
    const Scan scan = block_scan<kSelectThreads>(__popc(stays));
    int target = kept + scan.before;
#pragma unroll
    for (int i = 0; i < kRanksPerThread; ++i) {
      if ((stays >> i & 1) != 0 && target < count) list.keypoints[target++] = keypoints[i];
    }
    kept += scan.total;
  }
}

}  // namespace cudasift::gpu
