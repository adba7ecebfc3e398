#pragma once

#include <cudasift/features.hpp>
#include <cudasift/image.hpp>

#include "extract/sift/plan.hpp"

namespace cudasift {

/// One image's inputs, checked, with their pitches filled in.
struct Job {
  sift::Plan plan;
  ImageView image;
  MaskView mask;
  bool with_descriptors = true;  ///< For a waiting call; an enqueuing one goes by its output.
  /// For a stripe: the next octave's whole base, in packed rows, of which it writes its share.
  float* next_base = nullptr;
};

/// The view without the arrays that the job has nothing for.
inline FeaturesView wanted_part(FeaturesView view, const Job& job) {
  if (!job.with_descriptors) view.descriptors = nullptr;
  if (!job.with_descriptors) view.float_descriptors = nullptr;
  if (!job.plan.options.gives_shapes()) view.shapes = nullptr;
  return view;
}

/// Throws InvalidArgument for a size that is empty or past the limits.
sift::Plan make_plan(const Options& options, int width, int height);

/// Throws InvalidArgument, naming the field, for a malformed view.
Job make_job(const Options& options, ImageView image, MaskView mask = {},
             bool with_descriptors = true);

}  // namespace cudasift
