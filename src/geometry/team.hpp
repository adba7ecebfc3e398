#pragma once

// A fit is written for a team: one thread on the CPU, one block on a GPU. All members make the same
// calls and get the same results. A team has:
//
//   sum<N>(count, terms)         the Sums<N> of `terms(i)` for i below `count`, in a fixed order
//   least<N>(count, terms)       the same for their minima, of which none may be NaN
//   count_distinct(count, cell)  how many different values `cell(i)` takes, kNoCell aside
//   for_each(count, work)        calls `work(i)` on one member each; all see what it wrote
//   select(pairs, is_wanted)     the first kMostSelected such pairs, until the next call
//   best(trial)                  the first of the highest `trial(member, i)`, for i below kTrials.
//                                Each trial runs on one member, which has a `sum` of its own

#include <array>
#include <cstddef>

#include "base/host_device.hpp"

namespace cudasift::geometry {

template <std::size_t N>
using Sums = std::array<float, N>;

template <std::size_t N, std::size_t M>
CUDASIFT_HD Sums<N + M> joined(const Sums<N>& first, const Sums<M>& second) {
  Sums<N + M> both;
  CUDASIFT_UNROLL
  for (std::size_t i = 0; i < N; ++i) both[i] = first[i];
  CUDASIFT_UNROLL
  for (std::size_t i = 0; i < M; ++i) both[N + i] = second[i];
  return both;
}

/// Cells are below this.
inline constexpr int kCells = 1 << 15;
inline constexpr int kNoCell = -1;

inline constexpr int kMostSelected = 512;

/// Eigen leaves its matrices as they are, even after `{}`.
template <class Estimate>
CUDASIFT_HD Estimate zero_estimate() {
  return bit_cast<Estimate>(Sums<sizeof(Estimate) / sizeof(float)>{});
}

/// An estimate and how well it fits. A score of 0 means that there is none.
template <class Estimate>
struct Scored {
  Estimate estimate = zero_estimate<Estimate>();
  float score = 0;
};

}  // namespace cudasift::geometry
