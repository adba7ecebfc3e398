#pragma once

#include <cudasift/dispatcher.hpp>

#include "core/engine.hpp"
#include "core/handover.hpp"

namespace cudasift::dispatch {

/// What a lane borrows for one image.
class Workspace {
 public:
  Workspace(const Options& options, Device device) : engine_(options, device) {}

  /// The pixels must be ready to read.
  Features extract(const Request& request, const Recruit& recruit);
  Features help(const Part& part) { return engine_.help(part); }

 private:
  ImageView staged(const ImageView& given);

  Buffer staging_;
  Engine engine_;  // Last, so that it waits for its work before the others go.
};

}  // namespace cudasift::dispatch
