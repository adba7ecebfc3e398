#pragma once

// The linker sends this program's calls of the CUDA runtime through two_cards.cpp, which presents
// the first card as cuda:0 and cuda:1, and checks what a real second card would expose.

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <cuda_runtime_api.h>

namespace cudasift::test::two_cards {

struct Faults {
  /// The card is lost after this many more launches of kernels and graphs.
  std::int64_t launches_left = INT64_MAX;
  /// It is full at this many bytes.
  std::size_t memory_bytes = SIZE_MAX;
  /// What loading a kernel gives.
  cudaError_t load_error = cudaSuccess;
  /// It is an integrated GPU, whose driver reports no free memory as the file cache holds it all.
  bool is_integrated = false;
  /// It has compute capability 6.x.
  bool is_too_old = false;
};

/// Restores both cards, as if neither had been used. No object may be alive on them.
void reset();
void inject(int card, const Faults& faults);

/// Whether a call that needs a context has been made under this card.
bool has_context(int card);

/// Each use of a stream, event, graph or buffer under the wrong card since the last call.
std::vector<std::string> take_violations();

}  // namespace cudasift::test::two_cards
