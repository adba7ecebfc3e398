#pragma once

// Wording that the subcommands share.

#include <string>
#include <string_view>

#include <cudasift/device.hpp>

namespace cudasift::demo {

/// Prints "cudasift: <message>" to stderr.
void report_error(std::string_view message);

/// "cuda:0 (NVIDIA H100)" or "cpu (16 threads, avx512)".
std::string device_label(Device device);

}  // namespace cudasift::demo
