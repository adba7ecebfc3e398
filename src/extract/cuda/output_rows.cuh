#pragma once

// How kernels write a caller's FeaturesView. Threads take neighbouring words, so that a warp writes
// whole lines, which matters where the output is host memory.

#include "base/range.hpp"
#include "extract/views.hpp"

namespace cudasift::gpu {

/// A descriptor is written four bytes at a time, a word for each lane.
inline constexpr std::int64_t kWordsPerDescriptor = kDescriptorBytes / sizeof(unsigned);

__device__ inline void write_word(const FeaturesView& output, std::int64_t index, unsigned word) {
  if (output.descriptors != nullptr) reinterpret_cast<unsigned*>(output.descriptors)[index] = word;
  if (output.float_descriptors == nullptr) return;
  const auto bytes = bit_cast<uchar4>(word);
  reinterpret_cast<float4*>(output.float_descriptors)[index] =
      make_float4(bytes.x, bytes.y, bytes.z, bytes.w);
}

/// One of an image's `threads`, which share its output.
struct RowWriter {
  /// Calls `write(index)` for this thread's share of the words of some rows.
  template <class Write>
  __device__ void for_each_word(Range rows, std::int64_t words_per_row, Write write) const {
    for (auto i = rows.begin * words_per_row + thread; i < rows.end * words_per_row; i += threads)
      write(i);
  }

  /// Calls `source(row)` for the address of what each of these rows of `target` gets.
  template <class Row, class Source>
  __device__ void copy(Row* target, Range rows, Source source) const {
    constexpr int kWords = sizeof(Row) / sizeof(unsigned);
    if (target == nullptr) return;
    for_each_word(rows, kWords, [&](auto i) {
      reinterpret_cast<unsigned*>(target)[i] =
          reinterpret_cast<const unsigned*>(source(i / kWords))[i % kWords];
    });
  }

  /// Writes the zeros past `count`, if the output asks for them.
  __device__ void pad(const FeaturesView& output, int count) const {
    if (!output.zero_padded) return;
    const Range padding{count, output.capacity};
    const auto clear = [&](auto* target) {
      if (target == nullptr) return;
      for_each_word(padding, sizeof *target / sizeof(unsigned),
                    [&](auto i) { reinterpret_cast<unsigned*>(target)[i] = 0; });
    };
    clear(output.keypoints);
    clear(output.shapes);
    if (takes_descriptors(output))
      for_each_word(padding, kWordsPerDescriptor, [&](auto i) { write_word(output, i, 0); });
  }

  int thread;
  int threads;
};

}  // namespace cudasift::gpu
