#pragma once

// Refinement and its checks are written for a team: one thread on the CPU, one block on a GPU. All
// members make the same calls and get the same results. A team has:
//
//   sum<N>(count, terms)         the Sums<N> of `terms(i)` for i below `count`, in a fixed order
//   count_distinct(count, cell)  how many different values `cell(i)` takes, kNoCell aside

#include <array>
#include <cstddef>

namespace cudasift::geometry {

template <std::size_t N>
using Sums = std::array<float, N>;

/// Cells are below this.
inline constexpr int kCells = 1 << 15;
inline constexpr int kNoCell = -1;

}  // namespace cudasift::geometry
