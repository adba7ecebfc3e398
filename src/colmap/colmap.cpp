#include <cudasift/colmap.hpp>

#include <algorithm>
#include <cstring>

#include "base/require.hpp"
#include "colmap/extraction.hpp"
#include "colmap/verification.hpp"

namespace cudasift {
namespace {

using namespace collection;
using colmap::Database;

void validate(const ColmapOptions& options) {
  options.extraction.options.validate();
  options.matching.validate();
  const std::vector<std::string> models = colmap_camera_models();
  require(std::count(models.begin(), models.end(), options.camera_model) > 0, "camera_model is '",
          options.camera_model, "', which COLMAP does not have");
  require(options.neighbours.value_or(1) >= 1, "neighbours must be 1 or more");
}

// All that decides the rows of an image or a pair.
std::map<std::string, std::string> all_settings(const ColmapOptions& options) {
  std::map<std::string, std::string> all = settings(options.extraction);
  all.insert({{"--ratio", spelled(options.matching.ratio)},
              {"--max-distance", spelled(options.matching.max_distance)},
              {"--camera-model", options.camera_model},
              {"--camera-per-image", options.camera_per_image ? "on" : "off"}});
  return all;
}

constexpr int kLargeSet = 200;

bool needs_positions(const ColmapOptions& options, std::size_t images) {
  return options.pair_list.empty() &&
         (options.pairs == "gps" || (options.pairs == "auto" && images > kLargeSet));
}

// Returns the rule's name too.
std::pair<ImagePairs, std::string> choose_pairs(const std::filesystem::path& folder,
                                                const std::vector<Input>& images,
                                                const colmap::Positions& positions,
                                                const ColmapOptions& options) {
  const int count = static_cast<int>(images.size());
  const auto placed = std::count_if(positions.begin(), positions.end(),
                                    [](const auto& position) { return position.has_value(); });
  if (!options.pair_list.empty()) {
    std::vector<std::string> names(count);
    for (int i = 0; i < count; ++i) names[i] = images[i].name;
    return {listed_pairs(options.pair_list, names), "listed"};
  }
  std::string rule = options.pairs;
  if (rule == "auto")
    rule = count > kLargeSet && 10 * placed >= 9 * std::ptrdiff_t{count} ? "gps" : "all";
  if (rule == "all") return {all_pairs(count), rule};
  if (rule == "none") return {{}, rule};
  if (rule == "sequence") return {sequence_pairs(count, options.neighbours.value_or(10)), rule};
  require(rule == "gps", "pairs is '", rule, "'; it must be auto, all, sequence, gps or none");
  if (placed == 0) throw FileError(folder, "no image has a GPS position");
  return {gps_pairs(positions, options.neighbours.value_or(50)), rule};
}

// From places in `images` to image ids, leaving out what failed and what is done.
ImagePairs pairs_to_match(ImagePairs pairs, const std::vector<Input>& images, Database& database) {
  std::map<std::string, colmap::StoredImage> stored = database.images();
  std::vector<int> ids;
  ids.reserve(images.size());
  for (const Input& input : images) ids.push_back(stored[input.name].id);
  for (ImagePair& pair : pairs) pair = std::minmax(ids[pair.first], ids[pair.second]);
  const ImagePairs done = database.matched_pairs();
  const auto is_needless = [&](ImagePair pair) {
    return pair.first == 0 || std::ranges::binary_search(done, pair);
  };
  std::erase_if(pairs, is_needless);
  return pairs;
}

// Returns false if it was cancelled.
bool match(Database& database, ImagePairs pairs, const ColmapOptions& options,
           const std::vector<DeviceReport>& devices, Progress& progress) {
  MatchingSetup setup{options.matching, {}, options.extraction.options.memory_limit};
  for (const DeviceReport& report : devices) setup.devices.push_back(report.device);
  std::size_t matched = 0;
  bool goes_on = true;
  progress.stage_began(Progress::Stage::matching, pairs.size());
  match_pairs(database, std::move(pairs), setup, [&](std::size_t done) {
    matched = done;
    return goes_on = progress.stage_advanced(done) && goes_on;
  });
  database.commit();
  progress.matching_ended(matched);
  return goes_on;
}

}  // namespace

ColmapOptions::ColmapOptions() {
  extraction.options.contrast_threshold = 0.02F;
  extraction.options.max_features = 13'000;
  extraction.options.keep = Keep::largest;
  extraction.options.root_sift = true;
  matching.symmetric = true;    // Most unrelated pairs then have too few matches to need verifying.
  matching.max_distance = 351;  // An angle of 0.7 between descriptors.
}

ColmapSummary write_colmap_database(const std::filesystem::path& folder,
                                    const std::filesystem::path& database_file,
                                    const ColmapOptions& options, Progress* observer) {
  validate(options);
  Progress& progress = or_silent(observer);
  const int threads = Device::cpu(options.extraction.decoding.threads).threads();
  ColmapSummary summary;
  Inputs inputs = find_inputs({folder}, options.extraction.masks, progress);
  std::vector<Input>& images = inputs.images;
  summary.extraction.unreadable_paths = inputs.errors.size();
  if (images.empty()) return summary;
  // In the order of their names, with 9.jpg before 10.jpg.
  std::ranges::sort(images, [](const Input& a, const Input& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  colmap::Positions positions(images.size());
  const auto choose = [&] {
    auto [pairs, rule] = choose_pairs(folder, images, positions, options);
    progress.pairs_chosen(pairs.size(), rule, images.size());
    return std::move(pairs);
  };
  // Positions come with the extraction, which reads each file once. Other rules fail early.
  const bool chooses_late = needs_positions(options, images.size());
  ImagePairs pairs = chooses_late ? ImagePairs() : choose();

  std::filesystem::create_directories(std::filesystem::absolute(database_file).parent_path());
  Database database(database_file, all_settings(options));
  {
    ImageRun run(options.extraction, progress);  // Its workspaces are freed before matching begins.
    summary.extraction = colmap::add_images(database, run, inputs, options, positions);
    if (run.is_cancelled() || database.images().empty()) return summary;
  }
  if (chooses_late) pairs = choose();
  summary.is_ready = match(database, pairs_to_match(std::move(pairs), images, database), options,
                           summary.extraction.devices, progress);
  if (summary.is_ready) summary.unverified_pairs = colmap::prepare_verification(database, threads);
  return summary;
}

}  // namespace cudasift
