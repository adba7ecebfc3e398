#pragma once

// Wording that the subcommands share.

#include <string>
#include <string_view>

#include <cudasift/collection.hpp>

namespace cudasift::demo {

/// Prints "cudasift: <message>" to stderr.
void report_error(std::string_view message);

/// "cuda:0 (NVIDIA H100)" or "cpu (16 threads, avx512)".
std::string device_label(Device device);

/// Counts the verified pairs and the groups, and names the images that are connected to nothing.
/// With `in_full` it names every image.
void print_groups(const Overlaps& overlaps, bool in_full);

}  // namespace cudasift::demo
