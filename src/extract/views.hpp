#pragma once

// Small steps on a FeaturesView, for both back ends.

#include <algorithm>

#include <cudasift/features.hpp>

#include "base/host_device.hpp"

namespace cudasift {

CUDASIFT_HD bool takes_descriptors(const FeaturesView& view) {
  return view.descriptors != nullptr || view.float_descriptors != nullptr;
}

/// The view that takes only this one's descriptors, for keypoints that are given.
inline FeaturesView descriptors_of(const FeaturesView& view) {
  return {nullptr, view.descriptors,      nullptr, view.capacity, view.memory,
          false,   view.float_descriptors};
}

inline FloatDescriptor to_floats(const Descriptor& bytes) {
  FloatDescriptor floats;
  std::ranges::copy(bytes, floats.begin());
  return floats;
}

/// Copies a result to a view on `device` that has room for it, after the work on `stream`. Whatever
/// is null in the view is left out. Waits.
void upload(const Features& features, const FeaturesView& view, Device device, Stream stream);

}  // namespace cudasift
