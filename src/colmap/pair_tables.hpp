#pragma once

#include <cudasift/collection.hpp>

#include "collection/roster.hpp"
#include "collection/store.hpp"
#include "colmap/connection.hpp"

namespace cudasift::colmap {

/// A COLMAP database's matches and two-view geometries. As for COLMAP, a pair is done once it is in
/// both tables.
class PairTables final : public collection::Store {
 public:
  explicit PairTables(Connection& connection) : connection_(connection) {}

  /// Every pair that is there is to be done again, and stays until it has been.
  static void outdate_all(SQLite::Database& sql);

  collection::PairImage image(int number) override;
  void leave_unfinished(collection::Tile& tile) override;
  std::vector<SetPair> unfinished_pairs(SetPair after, int most) override;
  void add(const collection::Tile& tile, const collection::TileResult& result) override;

  /// The pairs that COLMAP's mapper will use.
  Overlaps overlaps(collection::Roster& roster);

 private:
  Connection& connection_;
};

}  // namespace cudasift::colmap
