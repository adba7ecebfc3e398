#pragma once

#include <filesystem>
#include <optional>

#include <cudasift/estimator.hpp>

#include "match_ends.hpp"

namespace cudasift::demo {

/// Writes the structured array of docs/program.md, whole or not at all. Throws FileError.
void write_matches(const std::filesystem::path& path, const std::vector<Match>& matches,
                   const MatchEnds& ends, const std::optional<Fit>& fit);

}  // namespace cudasift::demo
