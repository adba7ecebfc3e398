#pragma once

#include <functional>

namespace cudasift::demo {

/// How long one measurement goes on: until both bounds are met.
struct Effort {
  int runs = 5;
  double seconds = 0.1;
};

/// The wall-clock time of one call.
double milliseconds_of(const std::function<void()>& work);

/// The median wall-clock time of `work`, which must wait for its result, after one untimed call.
double median_milliseconds(const Effort& effort, const std::function<void()>& work);

}  // namespace cudasift::demo
