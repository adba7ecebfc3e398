#pragma once

#include <cstddef>
#include <memory>

#include <cudasift/homography.hpp>

#include "core/rows.hpp"

namespace cudasift::geometry {

/// The caller's tables.
struct Correspondences {
  Rows a;
  Rows b;
  Rows matches;
};

/// Fits a homography on one device. A GPU enqueues the work, and must be current.
class Backend {
 public:
  virtual ~Backend() = default;

  /// `scratch` has `scratch_bytes` for the capacity of the matches.
  virtual void fit(const Correspondences& input, const HomographyOptions& options, void* scratch,
                   const HomographyView& output, Stream stream) = 0;
};

std::size_t scratch_bytes(int matches);

std::unique_ptr<Backend> make_cpu_backend(int threads);
std::unique_ptr<Backend> make_cuda_backend(int device);

}  // namespace cudasift::geometry
