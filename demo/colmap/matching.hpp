#pragma once

#include <functional>

#include <cudasift/matcher.hpp>

#include "colmap/database.hpp"

namespace cudasift::demo {

/// COLMAP has no use for a pair with fewer matches, and stores it as empty.
inline constexpr int kMinPairMatches = 15;

struct MatchingSetup {
  MatchOptions options;
  std::vector<Device> devices;
  std::size_t memory_limit = 0;  ///< On each device; 0 takes up to an eighth of its memory.
};

/// Matches these pairs of the database's images on all devices, and adds the results to it.
/// `report` is told, from any thread, how many more are done, and returns whether to go on.
void match_pairs(Database& database, ImagePairs pairs, const MatchingSetup& setup,
                 const std::function<bool(std::size_t)>& report);

}  // namespace cudasift::demo
