#pragma once

#include <cudasift/features.hpp>

namespace cudasift {

/// Writes the rows, and the counts unless those are null, after the work on `stream`. Waits.
void upload(const Features& features, const FeaturesView& view, Device device, Stream stream);

}  // namespace cudasift
