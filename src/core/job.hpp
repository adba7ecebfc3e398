#pragma once

#include <cudasift/image.hpp>

#include "sift/plan.hpp"

namespace cudasift {

/// One image's inputs, checked, with their pitches and white level filled in.
struct Job {
  sift::Plan plan;
  ImageView image;
  MaskView mask;
  /// For a stripe: the next octave's whole base, in packed rows, of which it writes its share.
  float* next_base = nullptr;
};

/// Throws InvalidArgument for a size that is empty or past the limits.
sift::Plan make_plan(const Options& options, int width, int height);

/// Throws InvalidArgument, naming the field, for a view that `device` cannot use.
Job make_job(const Options& options, Device device, ImageView image, MaskView mask);

}  // namespace cudasift
