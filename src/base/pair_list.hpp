#pragma once

// How one launch serves many pairs. Each of its tables is the first of many that lie back to back,
// so a kernel's arguments do not grow with the list. A lone pair is a list of one.

#include <cudasift/pairs.hpp>

#include "base/rows.hpp"

namespace cudasift {

/// From a field of the first FeatureCounts in an array, the same field of number `index`.
template <class Field>
CUDASIFT_HD Field* nth_counts_field(Field* first, int index) {
  constexpr std::size_t kFields = sizeof(FeatureCounts) / sizeof(std::int32_t);
  return first != nullptr ? first + index * kFields : nullptr;
}

/// Number `index` of the tables that begin with `first`. It is empty for a negative index.
CUDASIFT_HD Rows nth_table(const Rows& first, int index) {
  if (index < 0) return {};
  const std::size_t offset = static_cast<std::size_t>(index) * first.capacity * first.pitch;
  return {static_cast<const std::byte*>(first.data) + offset, first.pitch, first.capacity,
          nth_counts_field(first.count, index), nth_counts_field(first.status, index)};
}

struct PairList {
  const SetPair* pairs = nullptr;  ///< Null for a lone pair, whose tables each hold one set.
  int size = 1;
  int sets = 1;

  /// Both are -1 where either names no set.
  CUDASIFT_HD SetPair operator[](int index) const {
    if (pairs == nullptr) return {0, 0};
    const SetPair pair = pairs[index];
    const bool exists = pair.a >= 0 && pair.a < sets && pair.b >= 0 && pair.b < sets;
    return exists ? pair : SetPair{-1, -1};
  }
};

}  // namespace cudasift
