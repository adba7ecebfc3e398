#pragma once

#include <cudasift/colmap.hpp>

#include "arguments.hpp"

namespace cudasift::demo {

/// The arguments of the subcommands that take a folder to verified pairs.
struct SceneArguments {
  SceneArguments() { start_from({}); }

  /// Binds the members to `command`, which they must outlive.
  void add_to(CLI::App& command);
  /// Takes these for the options that `command` was not given.
  void fall_back_on(const ColmapOptions& stored, CLI::App& command);
  ColmapOptions for_library() const;

  std::string folder;
  ColmapOptions options;
  ExtractionArguments extraction;

 private:
  void start_from(const ColmapOptions& defaults);
};

}  // namespace cudasift::demo
