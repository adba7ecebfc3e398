#pragma once

#include <cstddef>
#include <memory>

#include <cudasift/homography.hpp>

#include "base/rows.hpp"

namespace cudasift::geometry {

/// The caller's tables.
struct Correspondences {
  Rows a;
  Rows b;
  Rows matches;
};

/// Fits a homography on one device. A GPU enqueues the work, and must be current.
class Fitter {
 public:
  virtual ~Fitter() = default;

  /// `scratch` has `scratch_bytes` for the capacity of the matches.
  virtual void fit(const Correspondences& input, const HomographyOptions& options, void* scratch,
                   const HomographyView& output, Stream stream) = 0;
};

std::size_t scratch_bytes(int matches);

std::unique_ptr<Fitter> make_cpu_fitter(int threads);
std::unique_ptr<Fitter> make_cuda_fitter(int device);

}  // namespace cudasift::geometry
