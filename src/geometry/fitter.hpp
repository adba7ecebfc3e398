#pragma once

#include <cstddef>
#include <memory>

#include <cudasift/estimator.hpp>

#include "base/pair_list.hpp"

namespace cudasift::geometry {

/// The points of one image.
struct Side {
  Rows points;
  bool has_sizes = false;
  Camera camera;
};

/// The caller's tables for one pair. Where `matches` has no data, the points are paired row by row.
struct Correspondences {
  Side a;
  Side b;
  Rows matches;
};

/// The pairs that share one set of launches.
struct Load {
  Correspondences first;
  PairList pairs;
  const Camera* cameras = nullptr;  ///< One a set. Where null, those of `first` hold.

  CUDASIFT_HD Correspondences operator[](int index) const {
    const auto nth_side = [&](const Side& side, int set) {
      return Side{nth_table(side.points, set), side.has_sizes,
                  cameras != nullptr && set >= 0 ? cameras[set] : side.camera};
    };
    const SetPair pair = pairs[index];
    return {nth_side(first.a, pair.a), nth_side(first.b, pair.b), nth_table(first.matches, index)};
  }
};

struct Scratch;

/// The stages of ransac.hpp on one device, each for all pairs of a load. A GPU enqueues them, and
/// must be current.
class Fitter {
 public:
  virtual ~Fitter() = default;

  /// Comes first, and serves any number of fits.
  virtual void gather(const Load& load, const FitOptions& options, const Scratch& scratch,
                      Stream stream) = 0;
  virtual void fit(const Load& load, Model kind, const FitOptions& options, const Scratch& scratch,
                   const FitView& output, Stream stream) = 0;
  /// Gives the verdict, after a fit into each of the scratch's contenders.
  virtual void judge(const Load& load, const FitOptions& options, const Scratch& scratch,
                     const FitView& output, Stream stream) = 0;
};

std::unique_ptr<Fitter> make_cpu_fitter(int threads);
std::unique_ptr<Fitter> make_cuda_fitter(int device);

}  // namespace cudasift::geometry
