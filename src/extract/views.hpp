#pragma once

// Small steps on Features and their views, for both back ends.

#include <algorithm>

#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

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

inline Recipe recipe_of(const Options& options) {
  return {options.root_sift ? DescriptorKind::root_sift : DescriptorKind::sift,
          options.gives_shapes(), options.tilts};
}

/// Tells the view's owner what an extraction with these options leaves there.
inline void note_recipe(const FeaturesView& view, const Options& options) {
  if (view.recipe == nullptr) return;
  *view.recipe = recipe_of(options);
  view.recipe->has_shapes &= view.shapes != nullptr;
}

void append(Features& features, const Features& more);

/// Copies a result to a view on `device` that has room for it, after the work on `stream`. Whatever
/// is null in the view is left out. Waits.
void upload(const Features& features, const FeaturesView& view, Device device, Stream stream);

}  // namespace cudasift
