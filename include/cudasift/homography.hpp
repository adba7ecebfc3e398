#pragma once

// The estimator for the commonest model, under that model's names.

#include <cudasift/estimator.hpp>

namespace cudasift {

using HomographyOptions = FitOptions;
using HomographyModel = TwoViewModel;
using Homography = Fit;
using HomographyView = FitView;
using DeviceHomography = DeviceFit;

class HomographyEstimator : public Estimator {
 public:
  explicit HomographyEstimator(const FitOptions& options = {}, Device device = Device::automatic())
      : Estimator(Model::homography, options, device) {}

  std::optional<Fit> homography(const PointsView& a, const PointsView& b,
                                const std::vector<Match>& matches, Stream stream = nullptr) {
    return fit(a, b, matches, stream);
  }
  std::optional<Fit> homography(const PointsView& a, const PointsView& b,
                                const MatchesView& matches, Stream stream = nullptr) {
    return fit(a, b, matches, stream);
  }
  void homography_async(const PointsView& a, const PointsView& b, const MatchesView& matches,
                        const FitView& output, Stream stream = nullptr) {
    fit_async(a, b, matches, output, stream);
  }
};

}  // namespace cudasift
