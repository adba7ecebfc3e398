#include <algorithm>
#include <print>

#include <CLI/CLI.hpp>

#include "scene_arguments.hpp"
#include "terminal/printer.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

struct ColmapArguments : SceneArguments {
  std::filesystem::path database;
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

void print_next_commands(const ColmapArguments& arguments) {
  const std::filesystem::path& database = arguments.database;
  std::println(
      "\nNext:\nmkdir -p {0}\ncolmap mapper --database_path {1} --image_path {2} --output_path {0}",
      shell_word(database.parent_path() / database.stem() += "-sparse"), shell_word(database),
      shell_word(arguments.folder));
}

void print_summary(const ColmapSummary& summary, bool has_pairs) {
  if (summary.pruned_images > 0) std::println("{} image(s) pruned", summary.pruned_images);
  if (summary.absent_images > 0)
    std::println("{} image(s) whose file has gone are kept; --prune takes them out",
                 summary.absent_images);
  std::println("{} features in {} images", summary.features, summary.overlaps.images.size());
  if (has_pairs) print_groups(summary.overlaps, false);
}

void colmap(ColmapArguments& arguments, CLI::App& command) {
  arguments.fall_back_on(stored_colmap_options(arguments.database), command);
  Printer printer;
  const ColmapSummary summary = write_colmap_database(arguments.folder, arguments.database,
                                                      arguments.for_library(), &printer);
  Printer::pass_on_signal();
  if (!summary.is_finished) throw CLI::RuntimeError(EXIT_FAILURE);
  const bool wants_pairs =
      arguments.options.pairs.rule != "none" || !arguments.options.pairs.list.empty();
  print_summary(summary, wants_pairs);
  if (summary.is_ready()) {
    print_next_commands(arguments);
  } else if (wants_pairs) {
    throw FileError(arguments.database,
                    "no pair of images was verified, so there is nothing to reconstruct");
  }
  if (!summary.extraction.is_complete()) throw CLI::RuntimeError(EXIT_FAILURE);
}

void add_camera_options(CLI::App& command, CameraOptions& cameras) {
  CLI::App& group = *command.add_option_group("Cameras");
  group.add_option("--camera-model", cameras.model, "COLMAP's name of it")
      ->transform(CLI::IsMember(colmap_camera_models(), CLI::ignore_case))
      ->capture_default_str();
  group
      .add_option("--camera-params", cameras.parameters,
                  "The model's parameters, if they are known, in COLMAP's order")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->type_name("F,CX,CY,...");
  CLI::Option* sharing =
      group
          .add_option("--share-cameras", cameras.sharing,
                      "Among images whose EXIF and size agree, all, those of a folder, or none")
          ->check(CLI::IsMember({"exif", "all", "folder", "none"}))
          ->capture_default_str();
  group
      .add_flag_callback(
          "--camera-per-image", [&cameras] { cameras.sharing = "none"; },
          "The same as --share-cameras none")
      ->excludes(sharing);
}

}  // namespace

void add_colmap_command(CLI::App& program) {
  const auto arguments = std::make_shared<ColmapArguments>();
  CLI::App& command =
      *program.add_subcommand("colmap", "Take a folder to a COLMAP database with verified pairs");
  add_path_option(command, "-o,--output", arguments->database,
                  "A new database, or one to go on with, whose options are then the defaults")
      ->type_name("DATABASE")
      ->required();
  command.add_flag("--prune", arguments->options.prune,
                   "Take out images whose file has gone, and renew those that have changed");
  arguments->add_to(command);
  add_camera_options(command, arguments->options.cameras);
  command.callback([arguments, &command] { colmap(*arguments, command); });
}

}  // namespace cudasift::demo
