#include <cudasift/colmap.hpp>

#include <algorithm>
#include <ranges>

#include "colmap/extraction.hpp"
#include "colmap/job.hpp"
#include "colmap/pair_tables.hpp"
#include "colmap/schema.hpp"
#include "colmap/settings.hpp"
#include "extract/views.hpp"

namespace cudasift {
namespace colmap {
namespace {

using namespace collection;
namespace fs = std::filesystem;

// Matching can begin during extraction if a cap tells it how much room an image needs, and if half
// of the memory limit is ample for each.
bool can_overlap(const Options& options) {
  constexpr int kMostFeatures = 1 << 15;
  constexpr std::size_t kAmpleBytes = std::size_t{4} << 30;
  return options.max_features > 0 && options.max_features <= kMostFeatures &&
         (options.memory_limit == 0 || options.memory_limit >= kAmpleBytes);
}

std::vector<Input> listed(const std::vector<Input>& images, const fs::path& list) {
  if (list.empty()) return images;
  const auto name = [](const Input& input) { return input.name.native(); };
  const std::vector<int> places =
      listed_images(list, {std::from_range, images | std::views::transform(name)});
  return {std::from_range,
          places | std::views::transform([&](int place) { return images[place]; })};
}

struct FeatureTally {
  explicit FeatureTally(Connection& connection) {
    for (const StoredImage& image : read_images(connection) | std::views::values) {
      most = std::max(most, image.features.value_or(0));
      total += image.features.value_or(0);
      images += image.features ? 1 : 0;
    }
  }

  int most = 0;
  int images = 0;
  std::size_t total = 0;
};

}  // namespace

ColmapSummary run_job(const fs::path& folder, const std::optional<fs::path>& database,
                      const ColmapOptions& options, Progress& progress, Cluster* cluster) {
  options.extraction.options.validate();
  collection::validate(options.pairs);
  validate(options.cameras);
  const bool overlaps = can_overlap(options.extraction.options);
  FileExtraction extraction = options.extraction;
  if (overlaps) extraction.options.memory_limit /= 2;

  // The devices start while the folder is walked.
  auto starting = std::async(std::launch::async, [&] {
    return std::make_unique<ImageRun>(extraction, progress, cluster);
  });
  ColmapSummary summary;
  Inputs inputs = find_inputs({folder}, extraction.masks, progress);
  summary.extraction.unreadable_paths = inputs.errors.size();
  if (inputs.images.empty()) return summary;
  std::ranges::sort(inputs.images, comes_before, &Input::name);
  const std::vector<Input> in_folder =
      std::exchange(inputs.images, listed(inputs.images, options.image_list));
  std::unique_ptr<ImageRun> run = starting.get();

  // Nothing is committed before every check has passed.
  if (database) fs::create_directories(fs::absolute(*database).parent_path());
  Connection connection(database);
  complete_schema(connection);
  Inventory inventory = take_inventory(connection, folder, in_folder, inputs.images, options, *run);
  connection.use([&](SQLite::Database& sql) { remove_images(sql, inventory.to_prune); });
  adopt_options(connection, options, !inventory.lacking.empty());
  Roster roster(std::move(inventory.entries));
  PairTables tables(connection);
  std::optional<Pairing> pairing(std::in_place, options.pairs, roster, progress);
  connection.commit();

  const Recipe recipe = recipe_of(extraction.options);
  PairDevices devices{{}, extraction.options.memory_limit, cluster};
  for (const DeviceReport& report : run->dispatcher().report())
    devices.devices.push_back(report.device);
  if (overlaps && !inventory.lacking.empty()) {
    pairing->start_beside_extraction(
        tables, std::max(extraction.options.max_features, FeatureTally(connection).most), recipe,
        devices);
  }
  run->expect(inventory.lacking);
  summary.extraction = add_images(tables, *run, inputs, options.cameras, roster, *pairing);
  const FeatureTally features(connection);
  const ExtractionSummary& done = summary.extraction;
  const bool has_device =
      std::ranges::any_of(done.devices, [](const DeviceReport& report) { return !report.failure; });
  if (!run->is_cancelled() && features.images > 0 && (has_device || inventory.lacking.empty())) {
    roster.settle(roster.size());
    if (!pairing->has_started_matching()) {
      run.reset();  // Frees its workspaces.
      devices.memory_limit = options.extraction.options.memory_limit;
      pairing->start_matching(tables, features.most, recipe, devices);
    }
    summary.is_finished = pairing->finish();
  }
  pairing.reset();
  connection.commit();
  if (!summary.is_finished) return summary;

  summary.features = features.total;
  summary.overlaps = tables.overlaps(roster);
  summary.absent_images = inventory.absent;
  summary.pruned_images = inventory.to_prune.size();
  return summary;
}

}  // namespace colmap

ColmapOptions::ColmapOptions() {
  extraction.options = preset("colmap").extraction;
  // Looser than COLMAP's 0.8. Of the matches that this lets through, the verifier drops the false
  // ones, and the true ones join images that overlap only a little.
  pairs.matching.ratio = 0.85F;
}

ColmapOptions stored_colmap_options(const std::filesystem::path& database) {
  if (!std::filesystem::exists(database)) return {};
  colmap::Connection connection(database);
  return colmap::read_options(connection);
}

ColmapSummary write_colmap_database(const std::filesystem::path& folder,
                                    const std::filesystem::path& database,
                                    const std::optional<ColmapOptions>& options,
                                    Progress* progress) {
  return colmap::run_job(folder, database, options ? *options : stored_colmap_options(database),
                         collection::or_silent(progress));
}

ColmapSummary find_overlaps(const std::filesystem::path& folder, const ColmapOptions& options,
                            Progress* progress) {
  return colmap::run_job(folder, std::nullopt, options, collection::or_silent(progress));
}

}  // namespace cudasift
