#pragma once

#include <unordered_map>
#include <unordered_set>

#include <cudasift/collection.hpp>

#include "collection/roster.hpp"
#include "collection/store.hpp"
#include "colmap/database.hpp"

namespace cudasift::colmap {

/// A COLMAP database's matches and two-view geometries. As for COLMAP, a pair is done once it is in
/// both tables.
class PairTables final : public collection::Store {
 public:
  explicit PairTables(Connection& connection) : connection_(connection) {}

  /// Every pair that is there is to be done again, and stays until it has been.
  static void outdate_all(SQLite::Database& sql);

  /// Returns its id.
  int add_image(NewImage image);

  collection::PairImage image(int number) override;
  void leave_unfinished(collection::Tile& tile) override;
  std::vector<SetPair> unfinished_pairs(SetPair after, int most) override;
  void add(const collection::Tile& tile, const collection::TileResult& result) override;

  /// The pairs that COLMAP's mapper will use.
  Overlaps overlaps(collection::Roster& roster);

 private:
  Connection& connection_;
  // New images wait here for their first reader. The database could hardly serve it, being locked
  // for the images that follow.
  std::mutex fresh_mutex_;
  std::unordered_map<int, FeatureRows> fresh_;
  std::size_t fresh_bytes_ = 0;
  std::unordered_set<std::int64_t> verified_;  // By this run. The connection's lock guards it.
};

}  // namespace cudasift::colmap
