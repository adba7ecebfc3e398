#include "arguments.hpp"

#include <sstream>

#include <CLI/CLI.hpp>

namespace cudasift::demo {
namespace {

void add_sift_options(CLI::App& command, Options& options) {
  CLI::App& group = *command.add_option_group("SIFT");
  const auto add = [&](const char* name, auto& value, const char* help) {
    group.add_option(name, value, help)->capture_default_str();
  };
  add("--layers", options.layers, "Layers an octave");
  add("--contrast-threshold", options.contrast_threshold, "Drop weaker extrema");
  add("--edge-threshold", options.edge_threshold, "The largest ratio of principal curvatures");
  add("--sigma", options.sigma, "The blur of each octave's first level");
  add("--max-features", options.max_features, "Keep this many an image; 0 keeps all");
  group
      .add_option_function<std::string>(
          "--keep",
          [&options](const std::string& which) {
            options.keep = which == "largest" ? Keep::largest : Keep::strongest;
          },
          "Which features --max-features keeps")
      ->check(CLI::IsMember({"strongest", "largest"}))
      ->default_str(options.keep == Keep::largest ? "largest" : "strongest");
  group.add_flag_callback(
      "--no-doubling", [&options] { options.double_image = false; },
      "Start from the image at its own size");
  group.add_flag("--upright", options.upright, "One feature an extremum, with angle 0");
  group.add_flag("--one-per-pixel", options.one_per_pixel,
                 "Keep only the best feature at each pixel");
  group.add_flag("--root-sift,!--no-root-sift", options.root_sift, "RootSIFT descriptors");
  group.add_flag("--pooling,!--no-pooling", options.pooling, "Sum descriptors of several sizes");
  group.add_flag("--affine-shapes,!--no-affine-shapes", options.affine_shapes,
                 "Stretch each window to undo a slant");
  group.add_flag("--tilts,!--no-tilts", options.tilts, "Add the features of steep views");
}

std::string require_positive(const std::string& text) {
  const float value = std::strtof(text.c_str(), nullptr);
  return value > 0 && std::isfinite(value) ? "" : text + " is not a number above 0";
}

}  // namespace

void ExtractionArguments::add_to(CLI::App& command,
                                 const std::function<void(const MatchOptions&)>& take_matching) {
  // CLI11 applies options in the order that they were added, so all others override this one.
  const auto apply_preset = [this, take_matching](const std::string& name) {
    const Preset chosen = preset(name);
    options = chosen.extraction;
    if (take_matching) take_matching(chosen.matching);
  };
  command
      .add_option_function<std::string>("--preset", apply_preset,
                                        "A whole set of options, which the others override")
      ->check(CLI::IsMember(preset_names()));
  command.add_option("--device", device_name, "auto, cpu, cuda:N, or a list such as cuda:0,cuda:1")
      ->capture_default_str();
  command.add_option("--threads", threads, "The cores to use; 0 takes all");
  command
      .add_option("--memory-limit", options.memory_limit,
                  "The most workspace on a device, such as 2G; by default half of what is free")
      ->transform(CLI::AsSizeValue(false).description(""))
      ->check(require_positive)
      ->type_name("SIZE");
  command.add_option("--mask", mask_path, "Drop features where this image is black")
      ->type_name("FILE");
  command
      .add_option("--white-level", white_level,
                  "The value of white; by default, deep pixels' follows from their range")
      ->check(require_positive);
  command.add_option("--black-level", black_level, "The value of black");
  command.add_option("--page", page, "The page to take of a file that has several, from 0")
      ->check(CLI::NonNegativeNumber.description(""));
  const std::map<std::string, JpegDecoder> decoders{
      {"auto", JpegDecoder::automatic}, {"cpu", JpegDecoder::cpu}, {"card", JpegDecoder::card}};
  command
      .add_option_function<std::string>(
          "--jpeg-decoder",
          [this, decoders](const std::string& name) { jpeg_decoder = decoders.at(name); },
          "For folders; the features are the same")
      ->check(CLI::IsMember(decoders))
      ->default_str("auto");
  add_sift_options(command, options);
}

std::vector<Device> ExtractionArguments::devices() const {
  const int all_threads = Device::cpu(threads).threads();
  std::vector<Device> list = device_name == "auto" ? cuda_devices() : std::vector<Device>();
  if (!list.empty()) return list;
  std::istringstream names(device_name + ',');
  for (std::string name; std::getline(names >> std::ws, name, ',');) {
    list.push_back(Device::parse(name));
  }
  const int threads_each = std::max(all_threads / static_cast<int>(list.size()), 1);
  for (Device& device : list) {
    if (!device.is_cuda()) device = Device::cpu(threads_each);
  }
  return list;
}

Device ExtractionArguments::device() const { return devices().front(); }

FileExtraction ExtractionArguments::for_files() const {
  // Finding the GPUs takes a while, which the library spends on the first files.
  return {options,
          device_name == "auto" ? std::vector<Device>() : devices(),
          {threads, jpeg_decoder},
          mask_path,
          white_level,
          black_level,
          page};
}

CLI::Option* add_path_option(CLI::App& command, const char* name, std::filesystem::path& path,
                             const char* help) {
  return command.add_option_function<std::string>(
      name, [&path](const std::string& text) { path = text; }, help);
}

void accept_mask_folder(CLI::App& command) {
  command.get_option("--mask")
      ->description(
          "Drop features where this image is black; or a folder of NAME.png, one an image")
      ->type_name("FILE|DIR");
}

CLI::App& add_match_options(CLI::App& command, MatchOptions& options) {
  CLI::App& group = *command.add_option_group("Matching");
  group
      .add_option("--ratio", options.ratio,
                  "Of a match's distance to the next nearest; 1 keeps all")
      ->capture_default_str();
  group.add_option("--max-distance", options.max_distance,
                   "Between descriptors, whose norm is 512");
  return group;
}

}  // namespace cudasift::demo
