#pragma once

#include "bench/extraction.hpp"

namespace cudasift::demo {

/// Times every pair of these image files, with their features on the device: symmetric matching,
/// and then the verdicts on the pairs with enough matches, both as COLMAP would have them.
Json measure_collection(const BenchSetup& setup, const std::vector<std::string>& files);

void print_collection(const Json& rows);

}  // namespace cudasift::demo
