#pragma once

#include <cudasift/file_dispatcher.hpp>

#include "collection/pair_lane.hpp"

namespace cudasift::collection {

/// Other machines that do a job's work in the place of this one's devices. Its calls wait for their
/// result, and come from many threads at once.
class Cluster {
 public:
  virtual ~Cluster() = default;

  /// How many calls at once keep it busy.
  virtual int useful_threads() const = 0;
  virtual Features extract(const FileRequest& request) = 0;
  /// What PairWorker::run gives there.
  virtual TileResult run(const PairRules& rules, const Tile& tile, const ImageSource& source) = 0;
  /// As PairWorker::tile_side.
  virtual int tile_side(const PairRules& rules) const = 0;
};

}  // namespace cudasift::collection
