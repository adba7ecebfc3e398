#pragma once

// The caller's arrays, as the matcher's and the estimator's bindings take them.

#include <algorithm>

#include <cudasift/matcher.hpp>

#include "python/bindings.hpp"

namespace cudasift::python {

/// A matrix of the caller's. Padded features and padded matches both come with FeatureCounts.
struct RowsView {
  Address data;
  int rows;
  std::size_t pitch;
  Address counts;
  bool on_gpu;

  template <class Field>
  Field* of_counts(Field FeatureCounts::* field) const {
    return counts != 0 ? &(pointer<FeatureCounts>(counts)->*field) : nullptr;
  }

  template <class View, class Element>
  View view() const {
    View view(pointer<Element>(data), rows);
    view.pitch = pitch;
    view.memory = memory_of(on_gpu);
    view.status = of_counts(&FeatureCounts::status);
    view.count = of_counts(&FeatureCounts::count);
    return view;
  }

  DescriptorsView descriptors() const { return view<DescriptorsView, void>(); }
  PointsView points() const { return view<PointsView, float>(); }

  MatchesView matches() const {
    return {pointer<Match>(data), of_counts(&FeatureCounts::count), rows, memory_of(on_gpu),
            of_counts(&FeatureCounts::status)};
  }
};

/// How many of `pairs` to reserve for, at `bytes_each`: enough to fill a card, in bounded memory.
inline int pairs_at_once(int pairs, std::size_t bytes_each, Device device) {
  constexpr std::size_t kMostBytes = 512 << 20;
  const std::size_t most = device.is_cuda() ? kMostBytes / bytes_each : device.threads();
  return static_cast<int>(std::max<std::size_t>(std::min<std::size_t>(pairs, most), 1));
}

}  // namespace cudasift::python
