#pragma once

// What both back ends know about a query's two nearest rows, and the tests that make it a match.

#include <cmath>
#include <cstdint>

#include <cudasift/matcher.hpp>

#include "base/host_device.hpp"

namespace cudasift::match {

/// A squared distance in the high word, and a train row in the low one. The smaller rank is the
/// nearer row or, in a tie, the lower one, so the order in which rows are met plays no part. The
/// type is that of CUDA's atomics.
using Rank = unsigned long long;
inline constexpr Rank kNoRank = ~Rank{0};

CUDASIFT_HD Rank make_rank(int squared_distance, int row) {
  return static_cast<Rank>(squared_distance) << 32 | static_cast<std::uint32_t>(row);
}

/// -1 for kNoRank.
CUDASIFT_HD int row_of(Rank rank) { return static_cast<std::int32_t>(rank); }

/// A float holds every squared distance exactly, and its root is correctly rounded on all devices.
CUDASIFT_HD float distance_of(Rank rank) {
  return rank == kNoRank ? INFINITY : sqrtf(static_cast<float>(static_cast<int>(rank >> 32)));
}

/// The two smallest values met, kept without a branch. `Value` may be a vector.
template <class Value>
struct SmallestTwo {
  Value first;
  Value second;

  CUDASIFT_HD void add(const Value& value) {
    const Value loser = first < value ? value : first;
    first = first < value ? first : value;
    second = second < loser ? second : loser;
  }
};

using Nearest = SmallestTwo<Rank>;

CUDASIFT_HD Neighbours to_neighbours(const Nearest& nearest) {
  return {{row_of(nearest.first), row_of(nearest.second)},
          {distance_of(nearest.first), distance_of(nearest.second)}};
}

/// Decides which results of a search become matches.
struct Filter {
  float ratio;
  float max_distance;

  CUDASIFT_HD bool is_distinctive(const Nearest& nearest) const {
    return ratio == 1 || (nearest.second != kNoRank &&
                          distance_of(nearest.first) < ratio * distance_of(nearest.second));
  }

  /// Whether row `index` of a search gives a `match`. `candidates` is null after the forward
  /// search, and after the reverse one the matches that it checked.
  CUDASIFT_HD bool accepts(const Match* candidates, int index, const Nearest& nearest,
                           Match& match) const {
    const int row = row_of(nearest.first);
    const float distance = distance_of(nearest.first);
    match = candidates != nullptr ? candidates[index] : Match{index, row, distance};
    const bool found = candidates != nullptr ? row == match.query : nearest.first != kNoRank;
    return found && is_distinctive(nearest) && distance <= max_distance;
  }
};

}  // namespace cudasift::match
