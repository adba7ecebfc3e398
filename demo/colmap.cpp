#include <algorithm>
#include <cstdio>

#include <CLI/CLI.hpp>

#include <cudasift/colmap.hpp>

#include "arguments.hpp"
#include "terminal/printer.hpp"

namespace cudasift::demo {
namespace {

struct ColmapArguments {
  ColmapArguments() { extraction.options = options.extraction.options; }

  std::string folder;
  std::filesystem::path database;
  ColmapOptions options;
  ExtractionArguments extraction;
};

// One word for a POSIX shell.
std::string shell_word(const std::string& text) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '/' || letter == '.' || letter == '_' ||
           letter == '-';
  };
  std::string path = text[0] == '-' ? "./" + text : text;
  if (std::ranges::all_of(path, is_plain)) return path;
  std::string word = "'";
  for (const char letter : path) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

// The shell commands that verify and reconstruct. COLMAP's matchers only verify a pair that has its
// matches.
std::string next_commands(const ColmapArguments& arguments, const std::filesystem::path& list) {
  const std::filesystem::path& database = arguments.database;
  const std::string matcher =
      list.empty() ? "exhaustive_matcher"
                   : "matches_importer --match_type pairs --match_list_path " + shell_word(list);
  const std::string with_database = " --database_path " + shell_word(database);
  const std::string output = shell_word(database.parent_path() / database.stem() += "-sparse");
  return "colmap " + matcher + with_database + " --SiftMatching.use_gpu 0\nmkdir -p " + output +
         "\ncolmap mapper" + with_database + " --image_path " + shell_word(arguments.folder) +
         " --output_path " + output + "\n";
}

void colmap(ColmapArguments& arguments) {
  arguments.options.extraction = arguments.extraction.for_files();
  Printer printer;
  const ColmapSummary summary =
      write_colmap_database(arguments.folder, arguments.database, arguments.options, &printer);
  Printer::pass_on_signal();
  if (summary.is_ready) {
    std::printf("\nNext (from COLMAP 3.13 on, write FeatureMatching for SiftMatching):\n%s",
                next_commands(arguments, summary.unverified_pairs).c_str());
  }
  if (!summary.is_ready || !summary.extraction.is_complete()) throw CLI::RuntimeError(EXIT_FAILURE);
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
  add_path_option(command, "-o,--output", arguments->database,
                  "A new database, or one to go on with")
      ->type_name("DATABASE")
      ->required();
  command.add_option("--camera-model", arguments->options.camera_model, "COLMAP's name of it")
      ->transform(CLI::IsMember(colmap_camera_models(), CLI::ignore_case))
      ->capture_default_str();
  command.add_flag("--camera-per-image", arguments->options.camera_per_image,
                   "Share no camera, even where EXIF and size agree");
  arguments->extraction.add_to(command);
  accept_mask_folder(command);
  command.get_option("--root-sift")->group("");

  CLI::App& group = add_match_options(command, arguments->options.matching);
  CLI::Option* rule = group
                          .add_option("--pairs", arguments->options.pairs,
                                      "auto is gps for a large geotagged set, and otherwise all")
                          ->check(CLI::IsMember({"auto", "all", "sequence", "gps", "none"}))
                          ->capture_default_str();
  group
      .add_option("--neighbours", arguments->options.neighbours,
                  "Of each image: 10 in sequence, 50 by GPS")
      ->check(CLI::Range(1, 1'000'000));
  add_path_option(group, "--pair-list", arguments->options.pair_list,
                  "Match these alone: two image names a line")
      ->type_name("FILE")
      ->excludes(rule);
  command.callback([arguments] { colmap(*arguments); });
}

}  // namespace cudasift::demo
