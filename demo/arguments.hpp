#pragma once

#include <charconv>
#include <map>
#include <string>
#include <vector>

#include <cudasift/device.hpp>
#include <cudasift/matcher.hpp>
#include <cudasift/options.hpp>

#include "commands.hpp"

namespace cudasift::demo {

/// The shortest text that reads back as the same number.
template <class Number>
std::string spelled(Number number) {
  char text[32];
  return {text, std::to_chars(text, std::end(text), number).ptr};
}

/// The arguments of every subcommand that extracts features.
struct ExtractionArguments {
  Options options;
  std::string device_name = "auto";
  int threads = 0;
  std::string mask_path;
  float white_level = 0;

  /// Binds the members to `command`, which they must outlive.
  void add_to(CLI::App& command);
  /// The devices that --device and --threads choose; "auto" is every GPU, or else the CPU.
  std::vector<Device> devices() const;
  /// The first of them.
  Device device() const;
  /// How many threads take images from their files through a dispatcher, one image each.
  int image_threads() const;
  /// All that decides a result but the mask, by the name of its option.
  std::map<std::string, std::string> settings() const;
};

/// After `add_to`, for a subcommand that also takes a folder of masks.
void accept_mask_folder(CLI::App& command);

/// Binds the tests on a match's distance to a new group of `command`, and returns the group.
CLI::App& add_match_options(CLI::App& command, MatchOptions& options);

}  // namespace cudasift::demo
