#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <cudasift/collection.hpp>
#include <cudasift/matcher.hpp>

#include "commands.hpp"

namespace cudasift::demo {

/// CLI11 would read a path from a stream, which stops at a space.
CLI::Option* add_path_option(CLI::App& command, const char* name, std::filesystem::path& path,
                             const char* help);

/// The arguments of every subcommand that extracts features.
struct ExtractionArguments {
  Options options;
  std::string device_name = "auto";
  int threads = 0;
  std::string mask_path;
  float white_level = 0;
  float black_level = 0;
  std::optional<int> page;
  JpegDecoder jpeg_decoder = JpegDecoder::automatic;

  /// Binds the members to `command`, which they must outlive. `take_matching` gets the other
  /// half of a preset.
  void add_to(CLI::App& command,
              const std::function<void(const MatchOptions&)>& take_matching = {});
  /// The devices that --device and --threads choose; "auto" is every GPU, or else the CPU.
  std::vector<Device> devices() const;
  /// The first of them.
  Device device() const;
  FileExtraction for_files() const;
};

/// After `add_to`, for a subcommand that also takes a folder of masks.
void accept_mask_folder(CLI::App& command);

/// Binds the tests on a match's distance to a new group of `command`, and returns the group.
CLI::App& add_match_options(CLI::App& command, MatchOptions& options);

}  // namespace cudasift::demo
