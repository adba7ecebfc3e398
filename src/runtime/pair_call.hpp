#pragma once

// What the matcher and the estimator share in a call on many pairs.

#include <cstddef>
#include <functional>

#include <cudasift/matcher.hpp>

#include "base/pair_list.hpp"
#include "runtime/call.hpp"

namespace cudasift {

/// What `reserve` needs, from the bytes of a lone call and those of each pair in a list.
std::size_t bytes_for_pairs(int pairs, std::size_t lone_bytes, std::size_t bytes_each);

/// The most that is read of a row of points: x, y, size and angle.
inline constexpr std::size_t kMostPointBytes = 4 * sizeof(float);

inline std::size_t point_bytes(const PointsView& points) {
  return points.has_sizes ? kMostPointBytes : 2 * sizeof(float);
}

/// An enqueuing call on a list of pairs. Its checks cost the same for any number of sets.
class PairCall : public Call {
 public:
  PairCall(Workspace& workspace, const char* name, const FeatureSetsView& sets,
           const PairsView& pairs, Stream stream);

  /// Checks that the device can use an array where it lies, and returns it.
  template <class T>
  T* resident(T* first, Memory claimed, const char* argument) {
    if (pairs_.rows.capacity > 0) require_resident(first, alignof(T), claimed, argument);
    return first;
  }
  /// The table of the first set, with the rows of `array`.
  template <class Row>
  Rows first_set(const Row* array, const char* argument) {
    return first_table(array, sizeof(Row), alignof(Row), sets_.capacity, sets_.counts, sets_.memory,
                       argument);
  }
  /// The table of the first list. Checks that there is one for each pair.
  Rows first_list(const MatchListsView& lists, const char* argument);

  /// The pairs from number `first` on. They may work in `memory`.
  using LoadWork = std::function<void(const PairList& pairs, int first, void* memory)>;
  /// Cuts the list into loads that fit the reservation at `bytes_each`, and enqueues each's work.
  void enqueue_loads(std::size_t bytes_each, const LoadWork& work);

 private:
  void require_resident(const void* pointer, std::size_t alignment, Memory claimed,
                        const char* argument);
  Rows first_table(const void* data, std::size_t pitch, std::size_t alignment, int capacity,
                   const FeatureCounts* counts, Memory claimed, const char* argument);

  const Workspace& room_;
  FeatureSetsView sets_;
  Table pairs_;
};

}  // namespace cudasift
