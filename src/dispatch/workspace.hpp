#pragma once

#include <cudasift/dispatcher.hpp>
#include <cudasift/extractor.hpp>

#include "core/handover.hpp"

namespace cudasift::dispatch {

/// What a lane borrows for one image.
class Workspace {
 public:
  Workspace(const Options& options, Device device) : extractor_(options, device) {}

  /// The pixels must be ready to read.
  Features extract(const Request& request);

 private:
  ImageView staged(const ImageView& given);
  Stream stream_for(const Request& request);

  Buffer staging_;
  gpu::SharedStream stream_;
  Extractor extractor_;  // Last, so that it waits for its work before the others go.
};

}  // namespace cudasift::dispatch
