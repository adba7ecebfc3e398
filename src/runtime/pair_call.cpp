#include "runtime/pair_call.hpp"

#include <algorithm>

#include "base/require.hpp"

namespace cudasift {
namespace {

// Within the height of a grid, and far more than fill any card.
constexpr int kMostInALoad = 1 << 15;

// A load also holds its part of a list that is in pageable memory.
std::size_t with_staging(std::size_t bytes_each) { return bytes_each + kAlignment; }

}  // namespace

std::size_t bytes_for_pairs(int pairs, std::size_t lone_bytes, std::size_t bytes_each) {
  require(pairs >= 1, "pairs is ", pairs, "; it must be 1 or more");
  return std::max(lone_bytes, std::min(pairs, kMostInALoad) * with_staging(bytes_each));
}

PairCall::PairCall(Workspace& workspace, const char* name, const FeatureSetsView& sets,
                   const PairsView& pairs, Stream stream)
    : Call(workspace, name, stream),
      room_(workspace),
      sets_(sets),
      pairs_(input({pairs.data, 0, pairs.size}, sizeof(SetPair), alignof(SetPair), pairs.memory,
                   "pairs")) {
  require(workspace.reservation() != nullptr, "an enqueuing call needs reserve first");
  if (workspace.device().is_cuda() && !pairs_.is_pageable) return;
  for (int i = 0; i < pairs.size; ++i) {
    const auto [a, b] = pairs.data[i];
    require(std::min(a, b) >= 0 && std::max(a, b) < sets.size, "pair ", i, " names the sets ", a,
            " and ", b, "; there are ", sets.size);
  }
}

void PairCall::require_resident(const void* pointer, std::size_t alignment, Memory claimed,
                                const char* argument) {
  require(input(pointer, alignment, claimed, argument) != Memory::host || !room_.device().is_cuda(),
          argument,
          " is in pageable memory; for many pairs a GPU needs device, pinned or managed memory");
}

Rows PairCall::first_table(const void* data, std::size_t pitch, std::size_t alignment, int capacity,
                           const FeatureCounts* counts, Memory claimed, const char* argument) {
  if (checked_rows(capacity, argument) > 0 && pairs_.rows.capacity > 0) {
    require_resident(data, alignment, claimed, argument);
  }
  if (counts == nullptr) return {data, pitch, capacity};
  resident(counts, claimed, "counts");
  return {data, pitch, capacity, &counts->count, &counts->status};
}

Rows PairCall::first_list(const MatchListsView& lists, const char* argument) {
  require(lists.size >= pairs_.rows.capacity, argument, " has ", lists.size,
          " lists; it needs one for each of ", pairs_.rows.capacity, " pairs");
  return first_table(lists.matches, sizeof(Match), alignof(Match), lists.capacity, lists.counts,
                     lists.memory, argument);
}

void PairCall::enqueue_loads(std::size_t bytes_each, const LoadWork& work) {
  const int pairs = pairs_.rows.capacity;
  const std::size_t fitting = room_.reserved_bytes() / with_staging(bytes_each);
  const int most = static_cast<int>(std::min<std::size_t>(fitting, kMostInALoad));
  require(most >= 1, "the reservation has no room for one pair");
  enqueue([&] {
    // Even loads, as a small last one would leave most of a card idle.
    for (int first = 0, loads = ceil_div(pairs, most); loads > 0; --loads) {
      Table part = pairs_;
      part.rows.data = pairs_.rows.row<SetPair>(first);
      const int size = part.rows.capacity = ceil_div(pairs - first, loads);
      Arena arena(room_.reservation());
      const Rows staged = stage(part, arena.take<SetPair>(size));
      work({staged.row<SetPair>(0), size, sets_.size}, first, arena.take<std::byte>(0));
      first += size;
    }
  });
}

}  // namespace cudasift
