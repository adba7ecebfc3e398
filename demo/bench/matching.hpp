#pragma once

// The stages after extraction. docs/matching.md has the keys of the rows.

#include "bench/extraction.hpp"

namespace cudasift::demo {

/// One row for each of several sizes of synthetic input.
Json measure_matching(const BenchSetup& setup);
Json measure_fitting(const BenchSetup& setup);

/// From the image and a view of it in perspective to their homography.
Json measure_pair(const BenchSetup& setup, const Sample& image);

void print_matching(const Json& rows);
void print_fitting(const Json& rows);
void print_pairs(const Json& rows);

}  // namespace cudasift::demo
