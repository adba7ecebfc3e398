#pragma once

#include <cstddef>
#include <string>

#include <cudasift/device.hpp>

namespace cudasift {

/// Half of what can be had on `device` now, counting `held` bytes that the caller would give up.
std::size_t default_memory_limit(Device device, std::size_t held = 0);

/// The host memory that this process can still take, within the machine's, its cgroups' and its
/// own limits. /proc and /sys are looked for below `root`.
std::size_t obtainable_host_memory(const std::string& root = "");

}  // namespace cudasift
