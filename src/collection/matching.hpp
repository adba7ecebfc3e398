#pragma once

#include <functional>

#include <cudasift/matcher.hpp>

#include "collection/pairs.hpp"

namespace cudasift::collection {

/// Where a collection's features and matches are kept. Any thread may call it.
class Store {
 public:
  virtual ~Store() = default;

  /// The number of features of each image.
  virtual std::vector<int> feature_counts() = 0;
  virtual std::vector<Descriptor> descriptors(int image) = 0;
  virtual void add_matches(ImagePair pair, const std::vector<Match>& matches) = 0;
};

struct MatchingSetup {
  MatchOptions options;
  std::vector<Device> devices;
  std::size_t memory_limit = 0;  ///< On each device; 0 takes up to an eighth of its memory.
};

/// Matches these pairs of the store's images on all devices, and adds the results to it.
/// `report` is told, from one thread at a time, how many are done, and returns whether to go on.
void match_pairs(Store& store, ImagePairs pairs, const MatchingSetup& setup,
                 const std::function<bool(std::size_t)>& report);

}  // namespace cudasift::collection
