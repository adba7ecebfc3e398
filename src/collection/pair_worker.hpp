#pragma once

#include <memory>

#include "collection/pair_lane.hpp"
#include "collection/resident_images.hpp"
#include "dispatch/shared_budget.hpp"

namespace cudasift::collection {

/// One device's part in a stage on pairs: the images that it holds, and its lanes.
class PairWorker {
 public:
  /// While one lane of a GPU reads or writes the store, the others keep the card busy.
  static int useful_threads(Device device) { return device.is_cuda() ? 3 : 1; }
  /// A tile of this side takes a device a few tenths of a second at most.
  static int tile_side(const PairRules& rules, bool is_gpu);

  /// Stays within `memory_limit` or, for 0, a quarter of the device's memory shared by `namesakes`.
  PairWorker(const PairRules& rules, Device device, std::size_t memory_limit, int namesakes = 1);

  /// Any thread may call it. `source` is asked for the images that the device does not hold.
  TileResult run(const Tile& tile, const ImageSource& source);

 private:
  void allocate(const PairRules& rules, Device device, std::size_t bytes);

  std::optional<ResidentImages> images_;
  int images_per_lane_ = 0;
  std::optional<dispatch::SharedBudget<PairLane>> lanes_;
};

}  // namespace cudasift::collection
