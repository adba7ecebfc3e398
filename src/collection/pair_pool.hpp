#pragma once

#include <stop_token>

#include "collection/cluster.hpp"
#include "collection/pair_worker.hpp"
#include "dispatch/scheduler.hpp"

namespace cudasift::collection {

/// Who does the work on pairs.
struct PairDevices {
  std::vector<Device> devices;
  std::size_t memory_limit = 0;  ///< On each device.
  Cluster* cluster = nullptr;    ///< If set, it takes their place.
};

/// Spreads tiles over devices, by the dispatcher's rules for a device that fails.
class PairPool {
 public:
  /// Gets each tile's result, on any thread.
  using Keep = std::function<void(const Tile&, const TileResult&)>;

  /// Once `stop` is requested, tiles that have not begun are dropped.
  PairPool(const PairRules& rules, const PairDevices& devices, ImageSource source, Keep keep,
           std::stop_token stop);

  int tile_side() const;
  /// Blocks while enough tiles wait. Throws the error of an earlier one, after which all are
  /// dropped.
  void submit(Tile tile);
  /// Waits for all tiles, and throws the first error.
  void drain();
  /// "cuda:1 failed: ..." for each device that was given up.
  std::vector<std::string> failures() const;

 private:
  void start(int worker);
  bool is_alive(int worker) const noexcept;
  void end(const std::exception_ptr& error);

  const PairRules rules_;
  const PairDevices devices_;
  const ImageSource source_;
  const Keep keep_;
  const std::stop_token stop_;
  std::vector<std::unique_ptr<PairWorker>> workers_;  // Each is null until it has started.
  std::mutex mutex_;
  std::condition_variable has_ended_;
  std::size_t unfinished_ = 0;
  std::exception_ptr error_;
  std::atomic<bool> has_failed_ = false;
  dispatch::Scheduler scheduler_;  // Last: its threads use the rest.
};

}  // namespace cudasift::collection
