#include <print>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include "drawing/overlaps.hpp"
#include "drawing/picture.hpp"
#include "scene_arguments.hpp"
#include "terminal/printer.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

using Json = nlohmann::ordered_json;

struct PairsArguments : SceneArguments {
  bool as_json = false;
  std::filesystem::path picture;
};

void print_json(const Overlaps& overlaps) {
  Json json{{"pairs", Json::array()}, {"groups", Json::array()}};
  for (const auto& [a, b, matches, inliers] : overlaps.pairs) {
    json["pairs"].push_back({{"a", overlaps.images[a]},
                             {"b", overlaps.images[b]},
                             {"matches", matches},
                             {"inliers", inliers}});
  }
  for (const std::vector<int>& group : overlaps.groups()) {
    Json& names = json["groups"].emplace_back(Json::array());
    for (const int image : group) names.push_back(overlaps.images[image]);
  }
  // A file's name need not be UTF-8.
  std::println("{}", json.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_table(const Overlaps& overlaps) {
  if (!overlaps.pairs.empty()) std::println("\n{:>8} {:>8}  images", "matches", "inliers");
  for (const auto& [a, b, matches, inliers] : overlaps.pairs) {
    std::println("{:8} {:8}  {}  {}", matches, inliers, overlaps.images[a], overlaps.images[b]);
  }
  std::println();
  print_groups(overlaps, true);
}

void check_picture(const PairsArguments& arguments) {
  if (arguments.picture.empty()) return;
  require_picture_name(arguments.picture);
  const std::filesystem::path below =
      std::filesystem::relative(std::filesystem::absolute(arguments.picture), arguments.folder);
  if (*below.begin() != "..")
    throw FileError(arguments.picture, "put the picture outside the folder of images");
}

void pairs(const PairsArguments& arguments) {
  check_picture(arguments);
  Printer printer(arguments.as_json ? Printer::Manner::errors_only : Printer::Manner::everything);
  const ColmapSummary summary = find_overlaps(arguments.folder, arguments.for_library(), &printer);
  Printer::pass_on_signal();
  if (!summary.is_finished) throw CLI::RuntimeError(EXIT_FAILURE);
  (arguments.as_json ? print_json : print_table)(summary.overlaps);
  if (!arguments.picture.empty()) write_picture(arguments.picture, draw_overlaps(summary.overlaps));
  if (!summary.extraction.is_complete()) throw CLI::RuntimeError(EXIT_FAILURE);
}

}  // namespace

void add_pairs_command(CLI::App& program) {
  const auto arguments = std::make_shared<PairsArguments>();
  CLI::App& command =
      *program.add_subcommand("pairs", "Tell which images of a folder overlap, and how they group");
  command.add_flag("--json", arguments->as_json, "Print JSON");
  add_path_option(command, "-o,--output", arguments->picture,
                  "Draw the table of pairs, such as pairs.png")
      ->type_name("FILE");
  arguments->add_to(command);
  command.callback([arguments] { pairs(*arguments); });
}

}  // namespace cudasift::demo
