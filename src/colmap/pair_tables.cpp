#include "colmap/pair_tables.hpp"

#include <ranges>
#include <unordered_map>

#include "colmap/database.hpp"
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

// A matrix that is not known is all zeros, and is stored as NULL.
std::vector<Matrix3> if_known(const Matrix3& matrix) {
  return matrix == Matrix3{} ? std::vector<Matrix3>() : std::vector{matrix};
}

}  // namespace

void PairTables::outdate_all(SQLite::Database& sql) {
  sql.exec("INSERT OR IGNORE INTO cudasift_outdated_pairs SELECT pair_id FROM matches");
}

collection::PairImage PairTables::image(int number) { return read_image(connection_, number); }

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
  connection_.write([&](SQLite::Database& sql) {
    Query add_matches(sql, "REPLACE INTO matches VALUES (?, ?, 2, ?)");
    Query add_geometry(sql,
                       "REPLACE INTO two_view_geometries (pair_id, rows, cols, data, config, F, E, "
                       "H) VALUES (?, ?, 2, ?, ?, ?, ?, ?)");
    Query renew(sql, "DELETE FROM cudasift_outdated_pairs WHERE pair_id = ?");
    const VerifiedPair too_few{};
    auto next = result.verified.begin();
    for (int place = 0; place < std::ssize(tile.pairs); ++place) {
      const auto& [pair, matches, model, inliers] =
          next != result.verified.end() && next->pair == place ? *next++ : too_few;
      const std::int64_t id = pair_id(tile, tile.pairs[place]);
      if (!tile.given.contains(place))
        add_matches.with(id, static_cast<int>(matches.size()), indices(matches)).exec();
      add_geometry
          .with(id, static_cast<int>(inliers.size()), indices(inliers),
                configuration(model.verdict),
                if_known(is_epipolar(model.kind) ? model.b_from_a : Matrix3{}),
                if_known(model.essential), if_known(model.plane))
          .exec();
      renew.with(id).exec();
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
               "JOIN matches m USING (pair_id) WHERE g.rows >= ? AND config > ? AND config != ?",
               collection::kMinPairMatches, +kDegenerate, +kWatermark);
    while (rows.executeStep()) {
      const auto [first, second] = images_of(rows.getColumn(0).getInt64());
      if (!places.contains(first) || !places.contains(second)) continue;
      const auto [a, b] = std::minmax(places[first], places[second]);
      overlaps.pairs.push_back({a, b, rows.getColumn(1), rows.getColumn(2)});
    }
  });
  std::ranges::sort(overlaps.pairs, {},
                    [](const Overlaps::Pair& pair) { return std::pair(pair.a, pair.b); });
  return overlaps;
}

}  // namespace cudasift::colmap
