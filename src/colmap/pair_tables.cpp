#include "colmap/pair_tables.hpp"

#include <map>
#include <ranges>
#include <unordered_map>

#include "colmap/schema.hpp"

namespace cudasift::colmap {
namespace {

using collection::Tile;
using collection::VerifiedPair;

// COLMAP's names for what a pair is.
enum Configuration {
  kDegenerate = 1,
  kCalibrated = 2,
  kUncalibrated = 3,
  kPlanarOrPanoramic = 6,
  kWatermark = 7
};

int configuration(Verdict verdict) {
  switch (verdict) {
    case Verdict::none:
      return kDegenerate;
    case Verdict::overlay:
      return kWatermark;
    case Verdict::planar_or_panoramic:
      return kPlanarOrPanoramic;
    case Verdict::uncalibrated:
      return kUncalibrated;
    case Verdict::calibrated:
      return kCalibrated;
  }
  std::unreachable();
}

std::int64_t pair_id(SetPair images) { return kPairBase * images.a + images.b; }
std::int64_t pair_id(const Tile& tile, SetPair pair) {
  return pair_id({tile.images[pair.a], tile.images[pair.b]});
}
SetPair images_of(std::int64_t id) {
  return {static_cast<int>(id / kPairBase), static_cast<int>(id % kPairBase)};
}

// The rows of a match's keypoints, in the image with the lower id and in the other.
using IndexPair = std::array<std::int32_t, 2>;

std::vector<IndexPair> indices(const std::vector<Match>& matches) {
  return {std::from_range, matches | std::views::transform([](const Match& match) {
                             return IndexPair{match.query, match.train};
                           })};
}

// One that has too few matches is stored as empty.
struct PairRow {
  std::vector<IndexPair> matches;
  std::vector<IndexPair> inliers;
  TwoViewModel model;
  bool has_matches_stored = false;
};

// A matrix that is not known is all zeros, and is stored as NULL.
std::vector<Matrix3> if_known(const Matrix3& matrix) {
  return matrix == Matrix3{} ? std::vector<Matrix3>() : std::vector{matrix};
}

}  // namespace

void PairTables::outdate_all(SQLite::Database& sql) {
  sql.exec("INSERT OR IGNORE INTO cudasift_outdated_pairs SELECT pair_id FROM matches");
}

int PairTables::add_image(NewImage image) {
  constexpr std::size_t kMostFreshBytes = std::size_t{256} << 20;
  const int id = colmap::add_image(connection_, image);
  const std::lock_guard lock(fresh_mutex_);
  if (fresh_bytes_ + image.features.bytes() <= kMostFreshBytes) {
    fresh_bytes_ += image.features.bytes();
    fresh_.emplace(id, std::move(image.features));
  }
  return id;
}

collection::PairImage PairTables::image(int number) {
  std::unique_lock lock(fresh_mutex_);
  const auto fresh = fresh_.extract(number);
  if (fresh) fresh_bytes_ -= fresh.mapped().bytes();
  lock.unlock();
  return from_rows(fresh ? std::move(fresh.mapped()) : read_features(connection_, number));
}

void PairTables::leave_unfinished(Tile& tile) {
  connection_.use([&](SQLite::Database& sql) {
    Query matched(sql,
                  "SELECT pair_id IN (SELECT pair_id FROM two_view_geometries) FROM matches WHERE "
                  "pair_id = ? AND pair_id NOT IN (SELECT pair_id FROM cudasift_outdated_pairs)");
    Query rows(sql, "SELECT data FROM matches WHERE pair_id = ?");
    for (const SetPair pair : std::exchange(tile.pairs, {})) {
      if (matched.with(pair_id(tile, pair)).executeStep()) {
        if (matched.getColumn(0).getInt() != 0) continue;
        std::vector<Match>& given = tile.given[static_cast<int>(tile.pairs.size())];
        rows.with(pair_id(tile, pair)).executeStep();
        for (const auto& [first, second] : rows.blob<IndexPair>(0))
          given.push_back({first, second});
      }
      tile.pairs.push_back(pair);
    }
  });
}

std::vector<SetPair> PairTables::unfinished_pairs(SetPair after, int most) {
  std::vector<SetPair> pairs;
  connection_.use([&](SQLite::Database& sql) {
    Query rows(sql, R"(
      SELECT pair_id FROM matches WHERE pair_id > ?1
        AND (pair_id NOT IN (SELECT pair_id FROM two_view_geometries)
             OR pair_id IN (SELECT pair_id FROM cudasift_outdated_pairs))
        AND pair_id / ?2 IN (SELECT image_id FROM keypoints)
        AND pair_id % ?2 IN (SELECT image_id FROM keypoints)
      ORDER BY pair_id LIMIT ?3)",
               pair_id(after), kPairBase, most);
    while (rows.executeStep()) pairs.push_back(images_of(rows.getColumn(0).getInt64()));
  });
  return pairs;
}

void PairTables::add(const Tile& tile, const collection::TileResult& result) {
  // Made before the database is locked, as the other lanes wait for it. Rows that come in the order
  // of their keys are appended to a page, where others would split one.
  std::map<std::int64_t, PairRow> rows;
  for (const auto& [place, pair] : std::views::enumerate(tile.pairs))
    rows[pair_id(tile, pair)].has_matches_stored = tile.given.contains(static_cast<int>(place));
  for (const VerifiedPair& verified : result.verified) {
    PairRow& row = rows[pair_id(tile, tile.pairs[verified.pair])];
    row = {indices(verified.matches), indices(verified.inliers), verified.model,
           row.has_matches_stored};
  }
  connection_.write([&](SQLite::Database& sql) {
    Query add_matches(sql, "REPLACE INTO matches VALUES (?, ?, 2, ?)");
    Query add_geometry(sql,
                       "REPLACE INTO two_view_geometries (pair_id, rows, cols, data, config, F, E, "
                       "H) VALUES (?, ?, 2, ?, ?, ?, ?, ?)");
    Query renew(sql, "DELETE FROM cudasift_outdated_pairs WHERE pair_id = ?");
    for (const auto& [id, row] : rows) {
      const auto& [matches, inliers, model, has_matches_stored] = row;
      if (!has_matches_stored)
        add_matches.with(id, static_cast<int>(matches.size()), matches).exec();
      add_geometry
          .with(id, static_cast<int>(inliers.size()), inliers, configuration(model.verdict),
                if_known(is_epipolar(model.kind) ? model.b_from_a : Matrix3{}),
                if_known(model.essential), if_known(model.plane))
          .exec();
      renew.with(id).exec();
      if (model.found()) verified_.insert(id);
    }
  });
}

Overlaps PairTables::overlaps(collection::Roster& roster) {
  Overlaps overlaps;
  std::unordered_map<int, int> places;
  for (int place = 0; place < roster.size(); ++place) {
    if (roster[place].number == 0) continue;
    places.emplace(roster[place].number, overlaps.images.size());
    overlaps.images.push_back(roster[place].name);
  }
  connection_.use([&](SQLite::Database& sql) {
    Query rows(sql,
               "SELECT pair_id, ifnull(m.rows, g.rows), g.rows FROM two_view_geometries g LEFT "
               "JOIN matches m USING (pair_id) WHERE g.rows >= ?",
               collection::kMinPairMatches);
    // The verdict lies behind a row's inliers, and SQLite reads through them all to find it.
    Query is_of_use(sql,
                    "SELECT config > ? AND config != ? FROM two_view_geometries WHERE pair_id = ?");
    while (rows.executeStep()) {
      const std::int64_t id = rows.getColumn(0).getInt64();
      const auto [first, second] = images_of(id);
      if (!places.contains(first) || !places.contains(second)) continue;
      if (!verified_.contains(id) && is_of_use.with(+kDegenerate, +kWatermark, id).value() == 0)
        continue;
      const auto [a, b] = std::minmax(places[first], places[second]);
      overlaps.pairs.push_back({a, b, rows.getColumn(1), rows.getColumn(2)});
    }
  });
  std::ranges::sort(overlaps.pairs, {},
                    [](const Overlaps::Pair& pair) { return std::pair(pair.a, pair.b); });
  return overlaps;
}

}  // namespace cudasift::colmap
