#include <CLI/CLI.hpp>

#include <cudasift/dispatcher.hpp>

#include "arguments.hpp"
#include "commands.hpp"
#include "common/drawing.hpp"
#include "common/image_file.hpp"
#include "common/npy_file.hpp"
#include "common/parallel.hpp"
#include "extract/inputs.hpp"
#include "extract/journal.hpp"
#include "extract/masks.hpp"
#include "extract/stop_signal.hpp"
#include "extract/tally.hpp"
#include "report.hpp"

namespace cudasift::demo {
namespace {

struct ExtractArguments {
  std::vector<std::string> paths;
  std::string output_folder;
  bool draw = false;
  bool detect_only = false;
  bool skip_done = false;
  ExtractionArguments extraction;
};

// All that decides a result, but for the files.
std::string settings(const ExtractArguments& arguments) {
  std::string text = arguments.detect_only ? CUDASIFT_VERSION " keypoints" : CUDASIFT_VERSION;
  for (const auto& [name, value] : arguments.extraction.settings()) text.append(" ").append(value);
  return text;
}

// Takes images from their files to their results, on any number of threads.
class Pipeline {
 public:
  explicit Pipeline(const ExtractArguments& arguments)
      : arguments_(arguments),
        dispatcher_(arguments.extraction.options, arguments.extraction.devices()),
        masks_(arguments.extraction.mask_path),
        journal_(arguments.output_folder) {}

  ImageOutcome run(const Input& input) {
    try {
      return naming_file(input.image, [&] { return run_unless_done(input); });
    } catch (const FileError& error) {
      return {ImageOutcome::failed, error.what()};
    }
  }

  std::vector<DeviceReport> devices() const { return dispatcher_.report(); }

 private:
  ImageOutcome run_unless_done(const Input& input) {
    const std::filesystem::path mask_file = masks_.file_of(input);
    const std::string output = arguments_.output_folder / input.result;
    const std::string array = output + kResultSuffix;
    const std::string picture = arguments_.draw ? output + kPictureSuffix : "";
    // Stamped before they are read, so that a change meanwhile shows in the next run.
    const std::string sources = settings(arguments_) + stamp({input.image, mask_file});
    if (arguments_.skip_done && journal_.has(sources + stamp({array, picture}))) {
      return {ImageOutcome::skipped, ""};
    }

    const Image image = read_image(input.image, arguments_.extraction.white_level);
    const cv::Mat mask = masks_.pixels_in(mask_file);
    const Request request{image.view(), mask_view(mask), nullptr, arguments_.detect_only};
    const Features features = dispatcher_.submit(request).get();
    write_npy(array, features, !arguments_.detect_only);
    std::string text = array + ": " + std::to_string(features.size()) + " features\n";
    if (arguments_.draw) {
      write_picture(picture, draw_keypoints(image, features.keypoints));
      text += picture + ": the keypoints, drawn\n";
    }
    journal_.add(sources + stamp({array, picture}));
    return {ImageOutcome::done, text};
  }

  const ExtractArguments& arguments_;
  Dispatcher dispatcher_;  // First, so that the devices start while the folders are walked.
  const Masks masks_;
  Journal journal_;
};

void extract(const ExtractArguments& arguments) {
  Pipeline pipeline(arguments);
  const Inputs inputs = find_inputs(arguments.paths, arguments.extraction.mask_path);
  for (const FileError& error : inputs.errors) report_error(error.what());

  catch_stop_signals();
  Tally tally(inputs.images.size());
  const int threads = arguments.extraction.image_threads();
  parallel_while(inputs.images.size(), threads, [&](std::size_t index) {
    ImageOutcome outcome = pipeline.run(inputs.images[index]);
    // The summary names the devices' errors once; every image would only repeat them.
    if (outcome.kind == ImageOutcome::failed && all_failed(pipeline.devices())) return false;
    tally.add(index, std::move(outcome));
    return !stop_requested();
  });
  tally.finish(pipeline.devices());
  pass_on_stop_signal();
  if (!tally.is_complete() || !inputs.errors.empty()) throw CLI::RuntimeError(EXIT_FAILURE);
}

}  // namespace

void add_extract_command(CLI::App& program) {
  const auto arguments = std::make_shared<ExtractArguments>();
  CLI::App& command = *program.add_subcommand("extract", "Write each image's features as .npy");
  command.add_option("images", arguments->paths, "Image files, and folders to walk")
      ->type_name("FILE|DIR")
      ->required();
  command.add_option("-o,--output", arguments->output_folder, "The folder for the results")
      ->type_name("DIR")
      ->required();
  command.add_flag("--draw", arguments->draw, "Also draw the keypoints on each image");
  command.add_flag("--detect-only", arguments->detect_only, "Leave the descriptors out");
  command.add_flag("--skip-done", arguments->skip_done,
                   "Skip unchanged images that an earlier run did with the same options");
  arguments->extraction.add_to(command);
  accept_mask_folder(command);
  command.callback([arguments] { extract(*arguments); });
}

}  // namespace cudasift::demo
