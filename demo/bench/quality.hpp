#pragma once

#include <string>
#include <vector>

#include "bench/extraction.hpp"

namespace cudasift::demo {

/// Scores the matches of each sequence in or below `folders`: the image "img1" against each "imgK",
/// whose homography from the first is in the file "H1toKp". Gives a row for each pair, and then
/// their total.
Json measure_quality(const BenchSetup& setup, const MatchOptions& matching,
                     const std::vector<std::string>& folders);

void print_quality(const Json& rows);

}  // namespace cudasift::demo
