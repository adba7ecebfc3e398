#include "scene_arguments.hpp"

#include <CLI/CLI.hpp>

namespace cudasift::demo {
namespace {

void add_pair_options(CLI::App& command, PairOptions& options) {
  CLI::App& group = add_match_options(command, options.matching);
  group.add_option("--threshold", options.threshold, "An inlier's largest error, in pixels")
      ->capture_default_str();
  group.add_flag("--guided,!--no-guided", options.is_guided,
                 "Match each verified pair again, along its model");
  CLI::Option* rule = group
                          .add_option("--pairs", options.rule,
                                      "auto is all for up to 200 images, and then gps or similar")
                          ->check(CLI::IsMember(pair_rules()))
                          ->capture_default_str();
  group
      .add_option("--neighbours", options.neighbours,
                  "Of each image: 10 in sequence, 50 by GPS, 30 that are similar")
      ->check(CLI::Range(1, 1'000'000));
  group.add_flag("--loops,!--no-loops", options.closes_loops,
                 "In a sequence, also match the images that look alike; on by default");
  add_path_option(group, "--pair-list", options.list, "Match these alone: two image names a line")
      ->type_name("FILE")
      ->excludes(rule);
}

// In the order that they were added, as CLI11 does it.
void apply_given(CLI::App& options) {
  for (CLI::Option* option : options.get_options()) {
    if (option->count() > 0) option->run_callback();
  }
}

}  // namespace

void SceneArguments::add_to(CLI::App& command) {
  command.add_option("folder", folder, "The images, subfolders included")
      ->check(CLI::ExistingDirectory.description(""))
      ->type_name("DIR")
      ->required();
  add_path_option(command, "--image-list", options.image_list,
                  "Take these alone: one image name a line")
      ->type_name("FILE");
  extraction.add_to(command,
                    [this](const MatchOptions& matching) { options.pairs.adopt(matching); });
  accept_mask_folder(command);
  command.get_option("--root-sift")->group("");
  add_pair_options(command, options.pairs);
}

void SceneArguments::start_from(const ColmapOptions& defaults) {
  options = defaults;
  const FileExtraction& files = defaults.extraction;
  extraction.options = files.options;
  extraction.mask_path = files.masks;
  extraction.white_level = files.white_level;
  extraction.black_level = files.black_level;
  extraction.page = files.page;
}

void SceneArguments::fall_back_on(const ColmapOptions& stored, CLI::App& command) {
  start_from(stored);
  // A count of neighbours is for one rule, and parameters are for one model.
  if (command.count("--pairs") > 0 &&
      command.get_option("--pairs")->as<std::string>() != stored.pairs.rule)
    options.pairs.neighbours.reset();
  if (command.count("--camera-model") > 0 &&
      command.get_option("--camera-model")->as<std::string>() != stored.cameras.model)
    options.cameras.parameters.clear();
  apply_given(command);
  for (CLI::App* group : command.get_subcommands({})) apply_given(*group);
}

ColmapOptions SceneArguments::for_library() const {
  ColmapOptions all = options;
  all.extraction = extraction.for_files();
  return all;
}

}  // namespace cudasift::demo
