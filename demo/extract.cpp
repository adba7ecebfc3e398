#include <CLI/CLI.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "drawing/picture.hpp"
#include "terminal/printer.hpp"

namespace cudasift::demo {
namespace {

struct ExtractArguments {
  std::vector<std::string> paths;
  FeatureFolder output;
  ExtractionArguments extraction;
};

void extract(const ExtractArguments& arguments) {
  Printer printer;
  const ExtractionSummary summary =
      extract_files({arguments.paths.begin(), arguments.paths.end()}, arguments.output,
                    arguments.extraction.for_files(), &printer);
  Printer::pass_on_signal();
  if (!summary.is_complete()) throw CLI::RuntimeError(EXIT_FAILURE);
}

}  // namespace

void add_extract_command(CLI::App& program) {
  const auto arguments = std::make_shared<ExtractArguments>();
  CLI::App& command = *program.add_subcommand("extract", "Write each image's features as .npy");
  command.add_option("images", arguments->paths, "Image files, and folders to walk")
      ->type_name("FILE|DIR")
      ->required();
  add_path_option(command, "-o,--output", arguments->output.path, "The folder for the results")
      ->type_name("DIR")
      ->required();
  command.add_flag_callback(
      "--draw", [arguments] { arguments->output.draw = draw_keypoints; },
      "Also draw the keypoints on each image");
  command.add_flag("--detect-only", arguments->output.detect_only, "Leave the descriptors out");
  command.add_flag("--skip-done", arguments->output.skip_done,
                   "Skip unchanged images that an earlier run did with the same options");
  arguments->extraction.add_to(command);
  accept_mask_folder(command);
  command.callback([arguments] { extract(*arguments); });
}

}  // namespace cudasift::demo
