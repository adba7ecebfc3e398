#include <algorithm>
#include <cstdio>
#include <cstring>

#include <CLI/CLI.hpp>

#include "bench/timing.hpp"
#include "colmap/extraction.hpp"
#include "colmap/handover.hpp"
#include "colmap/matching.hpp"
#include "commands.hpp"
#include "common/parallel.hpp"
#include "common/progress_bar.hpp"
#include "extract/stop_signal.hpp"
#include "report.hpp"

namespace cudasift::demo {
namespace {

struct ColmapArguments {
  // COLMAP's own choices, in our terms.
  ColmapArguments() {
    extraction.options.contrast_threshold = 0.02F;
    extraction.options.max_features = 13'000;
    extraction.options.keep = Keep::largest;
    extraction.options.root_sift = true;
    matching.symmetric = true;  // Most unrelated pairs then have too few matches to need verifying.
    matching.max_distance = 351;  // An angle of 0.7 between descriptors.
  }

  std::string folder;
  std::string database;
  std::string pairs = "auto";
  std::string pair_list;
  std::optional<int> neighbours;
  CameraChoice cameras;
  ExtractionArguments extraction;
  MatchOptions matching;
};

// All that decides the rows of an image or a pair.
std::map<std::string, std::string> settings(const ColmapArguments& arguments) {
  std::map<std::string, std::string> all = arguments.extraction.settings();
  all.insert({{"--ratio", spelled(arguments.matching.ratio)},
              {"--max-distance", spelled(arguments.matching.max_distance)},
              {"--camera-model", arguments.cameras.model},
              {"--camera-per-image", arguments.cameras.one_an_image ? "on" : "off"}});
  return all;
}

// In the order of their names, with 9.jpg before 10.jpg.
std::vector<Photograph> read_photographs(std::vector<Input> inputs, int threads) {
  std::sort(inputs.begin(), inputs.end(), [](const Input& a, const Input& b) {
    return strverscmp(a.name.c_str(), b.name.c_str()) < 0;
  });
  std::vector<Photograph> photographs(inputs.size());
  parallel_while(inputs.size(), threads, [&](std::size_t index) {
    photographs[index] = {inputs[index], read_exif(inputs[index].image)};
    return true;
  });
  return photographs;
}

// Returns the rule's name too.
std::pair<ImagePairs, const char*> choose_pairs(const ColmapArguments& arguments,
                                                const std::vector<Photograph>& photographs) {
  constexpr int kLargeSet = 200;
  const int count = static_cast<int>(photographs.size());
  std::vector<std::string> names;
  std::vector<std::optional<Position>> positions;
  int placed = 0;
  for (const auto& [input, exif] : photographs) {
    names.push_back(input.name);
    positions.push_back(exif.position);
    placed += exif.position ? 1 : 0;
  }

  if (!arguments.pair_list.empty()) return {listed_pairs(arguments.pair_list, names), "listed"};
  std::string rule = arguments.pairs;
  if (rule == "auto") rule = count > kLargeSet && placed >= 0.9 * count ? "gps" : "all";
  if (rule == "all") return {all_pairs(count), "all"};
  if (rule == "none") return {{}, "none"};
  if (rule == "sequence")
    return {sequence_pairs(count, arguments.neighbours.value_or(10)), "sequence"};
  if (placed == 0) throw FileError(arguments.folder, "no image has a GPS position");
  return {gps_pairs(positions, arguments.neighbours.value_or(50)), "gps"};
}

// From places in `photographs` to image ids, leaving out what failed and what is done.
ImagePairs pairs_to_match(ImagePairs pairs, const std::vector<Photograph>& photographs,
                          Database& database) {
  std::map<std::string, StoredImage> stored = database.images();
  std::vector<int> ids;
  ids.reserve(photographs.size());
  for (const Photograph& photograph : photographs) ids.push_back(stored[photograph.input.name].id);
  for (ImagePair& pair : pairs) pair = std::minmax(ids[pair.first], ids[pair.second]);
  const ImagePairs done = database.matched_pairs();
  const auto is_needless = [&](ImagePair pair) {
    return pair.first == 0 || std::binary_search(done.begin(), done.end(), pair);
  };
  pairs.erase(std::remove_if(pairs.begin(), pairs.end(), is_needless), pairs.end());
  return pairs;
}

void match_with_progress(Database& database, ImagePairs pairs, const ColmapArguments& arguments) {
  const MatchingSetup setup{arguments.matching, arguments.extraction.devices(),
                            arguments.extraction.options.memory_limit};
  const ProgressBar bar(pairs.size(), "pairs");
  std::mutex mutex;
  std::size_t done = 0;
  const double milliseconds = milliseconds_of([&] {
    match_pairs(database, std::move(pairs), setup, [&](std::size_t more) {
      const std::lock_guard lock(mutex);
      bar.show(done += more);
      return !stop_requested();
    });
    database.commit();
  });
  bar.erase();
  std::printf("%zu pairs matched in %.2f s\n", done, milliseconds / 1000);
}

void colmap(const ColmapArguments& arguments) {
  arguments.extraction.options.validate();
  arguments.matching.validate();
  const int threads = Device::cpu(arguments.extraction.threads).threads();
  const Inputs inputs = find_inputs({arguments.folder}, arguments.extraction.mask_path);
  for (const FileError& error : inputs.errors) report_error(error.what());
  if (inputs.images.empty()) throw CLI::RuntimeError(EXIT_FAILURE);
  const std::vector<Photograph> photographs = read_photographs(inputs.images, threads);
  auto [pairs, rule] = choose_pairs(arguments, photographs);
  std::printf("%zu pairs (%s) of %zu images\n", pairs.size(), rule, photographs.size());
  std::fflush(stdout);

  std::filesystem::create_directories(std::filesystem::absolute(arguments.database).parent_path());
  Database database(arguments.database, settings(arguments));
  catch_stop_signals();
  const bool complete =
      add_photographs(database, photographs, arguments.extraction, arguments.cameras);
  pass_on_stop_signal();
  if (database.images().empty()) throw CLI::RuntimeError(EXIT_FAILURE);
  match_with_progress(database, pairs_to_match(std::move(pairs), photographs, database), arguments);
  pass_on_stop_signal();

  const std::string commands = hand_over(database, arguments.folder, threads);
  std::printf("\nNext (from COLMAP 3.13 on, write FeatureMatching for SiftMatching):\n%s",
              commands.c_str());
  if (!complete || !inputs.errors.empty()) throw CLI::RuntimeError(EXIT_FAILURE);
}

}  // namespace

void add_colmap_command(CLI::App& program) {
  const auto arguments = std::make_shared<ColmapArguments>();
  CLI::App& command =
      *program.add_subcommand("colmap", "Extract and match a folder into a COLMAP database");
  command.add_option("folder", arguments->folder, "The images, subfolders included")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR")
      ->required();
  command.add_option("-o,--output", arguments->database, "A new database, or one to go on with")
      ->type_name("DATABASE")
      ->required();
  command.add_option("--camera-model", arguments->cameras.model, "COLMAP's name of it")
      ->transform(CLI::IsMember(camera_models(), CLI::ignore_case))
      ->capture_default_str();
  command.add_flag("--camera-per-image", arguments->cameras.one_an_image,
                   "Share no camera, even where EXIF and size agree");
  arguments->extraction.add_to(command);
  accept_mask_folder(command);
  command.get_option("--root-sift")->group("");

  CLI::App& group = add_match_options(command, arguments->matching);
  CLI::Option* rule = group
                          .add_option("--pairs", arguments->pairs,
                                      "auto is gps for a large geotagged set, and otherwise all")
                          ->check(CLI::IsMember({"auto", "all", "sequence", "gps", "none"}))
                          ->capture_default_str();
  group
      .add_option("--neighbours", arguments->neighbours, "Of each image: 10 in sequence, 50 by GPS")
      ->check(CLI::Range(1, 1'000'000));
  group
      .add_option("--pair-list", arguments->pair_list, "Match these alone: two image names a line")
      ->type_name("FILE")
      ->excludes(rule);
  command.callback([arguments] { colmap(*arguments); });
}

}  // namespace cudasift::demo
