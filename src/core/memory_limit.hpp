#pragma once

#include <cstddef>

#include <cudasift/device.hpp>
#include <cudasift/options.hpp>

namespace cudasift {

/// `options.memory_limit` or, where that is 0, half of what is free on `device` now,
/// counting `held` bytes that the caller would give up.
std::size_t memory_limit(const Options& options, Device device, std::size_t held = 0);

}  // namespace cudasift
