#pragma once

// Subsets of a result, made the plain way.

#include <functional>

#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

namespace cudasift::test {

/// By y, x, size and angle.
Features sorted(const Features& features);

/// The `count` that a cap must keep, sorted.
Features best(const Features& features, std::size_t count, Keep keep = Keep::strongest);

/// Those that pass, in their order.
Features filtered(const Features& features, const std::function<bool(const Keypoint&)>& passes);

}  // namespace cudasift::test
