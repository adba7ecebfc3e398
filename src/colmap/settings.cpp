#include "colmap/settings.hpp"

#include <format>

#include "collection/settings.hpp"
#include "colmap/pair_tables.hpp"

namespace cudasift::colmap {
namespace {

using collection::Settings;

void visit_matching(ColmapOptions& options, auto visit) {
  visit("--ratio", options.pairs.matching.ratio);
  visit("--max-distance", options.pairs.matching.max_distance);
  visit("--threshold", options.pairs.threshold);
  visit("--guided", options.pairs.is_guided);
  visit("mutual", options.pairs.matching.mutual);
  visit("symmetric", options.pairs.matching.symmetric);
}

void visit_cameras(ColmapOptions& options, auto visit) {
  visit("--camera-model", options.cameras.model);
  visit("--share-cameras", options.cameras.sharing);
  visit("--camera-params", options.cameras.parameters);
}

// These change no row that is there.
void visit_others(ColmapOptions& options, auto visit) {
  visit("--mask", options.extraction.masks);
  visit("page of a stack", options.extraction.page);
  visit("--pairs", options.pairs.rule);
  visit("--neighbours", options.pairs.neighbours);
  visit("--no-loops", collection::Negated{options.pairs.closes_loops});
}

void visit_all(ColmapOptions& options, auto visit) {
  visit_settings(options.extraction, visit);
  visit_matching(options, visit);
  visit_cameras(options, visit);
  visit_others(options, visit);
}

// A run that added nothing does not bind the next, corrected one.
Settings read_settings(const SQLite::Database& sql) {
  Settings settings;
  if (!sql.tableExists("cudasift_settings")) return settings;
  Query rows(sql, "SELECT name, value FROM cudasift_settings WHERE EXISTS (SELECT 1 FROM images)");
  while (rows.executeStep())
    settings.emplace(rows.getColumn(0).getString(), rows.getColumn(1).getString());
  // This is how version 1 of the database said it.
  if (!settings.empty() && settings["--camera-per-image"] == "on")
    settings.emplace("--share-cameras", "none");
  return settings;
}

Settings matching_settings(ColmapOptions options) {
  Settings settings;
  visit_matching(options, collection::spelling_into(settings));
  return settings;
}

Settings camera_settings(ColmapOptions options) {
  Settings settings;
  visit_cameras(options, collection::spelling_into(settings));
  return settings;
}

void require_same(const Settings& stored, const Settings& given, const char* remedy,
                  const Connection& connection) {
  for (const auto& [name, value] : given) {
    if (stored.at(name) == value) continue;
    const auto shown = [](const std::string& text) { return text.empty() ? "unset" : text; };
    throw FileError(connection.name(),
                    std::format("its images were made with {} {}, not {}; {}", name,
                                shown(stored.at(name)), shown(value), remedy));
  }
}

}  // namespace

ColmapOptions read_options(Connection& connection) try {
  ColmapOptions options;
  connection.use([&](SQLite::Database& sql) {
    visit_all(options, collection::parsing_from(read_settings(sql)));
  });
  return options;
} catch (const InvalidArgument& error) {
  throw FileError(connection.name(), std::format("its settings are damaged: {}", error.what()));
}

void adopt_options(Connection& connection, const ColmapOptions& options, bool adds_images) {
  const ColmapOptions stored = read_options(connection);
  connection.use([&](SQLite::Database& sql) {
    if (Query(sql, "SELECT 1 FROM cudasift_images JOIN images USING (image_id)").value() != 0) {
      require_same(collection::settings(stored.extraction),
                   collection::settings(options.extraction), "leave that out, or name a new file",
                   connection);
      if (!adds_images)
        require_same(camera_settings(stored), camera_settings(options),
                     "that can differ only for new images", connection);
    }
    if (!read_settings(sql).empty() && matching_settings(stored) != matching_settings(options))
      PairTables::outdate_all(sql);

    ColmapOptions kept = options;
    // This only puts the pairs off until a later run.
    if (kept.pairs.rule == "none") kept.pairs.rule = stored.pairs.rule;
    Settings settings;
    visit_all(kept, collection::spelling_into(settings));
    for (const auto& [name, value] : settings)
      Query(sql, "REPLACE INTO cudasift_settings VALUES (?, ?)", name, value).exec();
  });
}

}  // namespace cudasift::colmap
