#pragma once

#include "base/fast_math.hpp"

namespace cudasift {

/// The indices from `begin` up to, but without, `end`.
struct Range {
  int begin;
  int end;

  CUDASIFT_HD int size() const { return end - begin; }
  CUDASIFT_HD bool contains(int index) const { return index >= begin && index < end; }
  /// Grown by `margin` at both ends, as far as [0, limit) goes.
  CUDASIFT_HD Range widened(int margin, int limit) const {
    return {greater(begin - margin, 0), lesser(end + margin, limit)};
  }
};

}  // namespace cudasift
