#include "collection/epipolar.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include <opencv2/calib3d.hpp>

namespace cudasift::collection {
namespace {

double epipolar_error(const cv::Matx33d& matrix, cv::Point2d a, cv::Point2d b) {
  const cv::Point3d in_b = matrix * a;
  const cv::Point3d in_a = matrix.t() * b;
  return std::abs(in_b.dot({b.x, b.y, 1})) /
         std::min(std::hypot(in_a.x, in_a.y), std::hypot(in_b.x, in_b.y));
}

// The mean number of inliers when the matches are paired up wrongly.
double chance_inliers(const cv::Matx33d& matrix, const MatchEnds& ends, float threshold) {
  constexpr std::size_t kShuffles = 16;
  const std::size_t count = ends.a.size();
  double inliers = 0;
  for (std::size_t shuffle = 1; shuffle <= kShuffles; ++shuffle) {
    const std::size_t shift = 1 + (count - 1) * shuffle / (kShuffles + 1);
    for (std::size_t i = 0; i < count; ++i) {
      if (epipolar_error(matrix, ends.a[i], ends.b[(i + shift) % count]) <= threshold) ++inliers;
    }
  }
  return inliers / kShuffles;
}

}  // namespace

MatchEnds::MatchEnds(const std::vector<Keypoint>& in_a, const std::vector<Keypoint>& in_b,
                     const std::vector<Match>& matches) {
  for (const Match& match : matches) {
    a.emplace_back(in_a[match.query].x, in_a[match.query].y);
    b.emplace_back(in_b[match.train].x, in_b[match.train].y);
  }
}

std::optional<Fundamental> fit_fundamental(const std::vector<Keypoint>& a,
                                           const std::vector<Keypoint>& b,
                                           const std::vector<Match>& matches,
                                           const HomographyOptions& options) {
  const int needed = options.min_inliers + kFundamentalSample;
  if (static_cast<int>(matches.size()) < needed) return std::nullopt;
  const MatchEnds ends(a, b, matches);
  cv::UsacParams usac{};
  usac.confidence = 0.999;
  usac.score = cv::SCORE_METHOD_MSAC;
  usac.loMethod = cv::LOCAL_OPTIM_INNER_AND_ITER_LO;
  usac.loIterations = 10;
  usac.loSampleSize = 4 * kFundamentalSample;
  usac.maxIterations = options.hypotheses;
  usac.randomGeneratorState = static_cast<int>(options.seed);
  usac.threshold = options.threshold / 2;  // On Sampson's error, which both images share.
  const cv::Mat matrix = cv::findFundamentalMat(ends.a, ends.b, cv::noArray(), usac);
  if (matrix.empty()) return std::nullopt;

  Fundamental model{matrix, std::vector<std::uint8_t>(matches.size())};
  std::set<std::pair<int, int>>
      spots;  // Many matches to one spot all fit a model with its epipole there.
  double squares = 0;
  double inliers = 0;
  for (std::size_t i = 0; i < matches.size(); ++i) {
    const double error = epipolar_error(model.b_from_a, ends.a[i], ends.b[i]);
    if (!(error <= options.threshold)) continue;
    model.inliers[i] = 1;
    squares += error * error;
    ++inliers;
    const cv::Point spot = ends.b[i] / (2 * options.threshold);
    spots.emplace(spot.x, spot.y);
  }
  // The luckiest model of unrelated images stays below the minimum plus this many means.
  constexpr double kLuck = 4;
  const double lucky = kLuck * chance_inliers(model.b_from_a, ends, options.threshold);
  if (static_cast<double>(spots.size()) < needed + lucky) return std::nullopt;
  model.residual = static_cast<float>(std::sqrt(squares / inliers));
  return model;
}

}  // namespace cudasift::collection
