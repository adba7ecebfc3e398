#pragma once

#include "bench/extraction.hpp"

namespace cudasift::demo {

/// Times batches of crops of one image, beside the same crops one by one and as one mosaic.
/// docs/program.md has the keys.
Json measure_batches(const BenchSetup& setup, const Sample& image);
void print_batches(const Json& rows);

}  // namespace cudasift::demo
