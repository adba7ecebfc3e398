#pragma once

// The stages of a fit. A back end gives each a team, for each pair of images:
//
//   1. gather    the matches become pairs of points (gather.hpp)
//   2. run_heat  kHeats teams each search for a model, and refine it
//   3. finish    the best that has support is refined on all pairs, and its inliers are flagged

#include <type_traits>

#include "geometry/gather.hpp"
#include "geometry/models/essential.hpp"
#include "geometry/parallax.hpp"
#include "geometry/ranking.hpp"
#include "geometry/support.hpp"

namespace cudasift::geometry {

/// Models are found and ranked on at most this many pairs. Any share of inliers that RANSAC can
/// find leaves a hundred or more among them.
inline constexpr int kMostRanked = 4096;

template <class Kind>
struct KindTag {
  using Type = Kind;
};

/// Calls `work` with the tag of the type that fits this model.
template <class Work>
void with_kind(Model kind, const Work& work) {
  if (kind == Model::essential) return work(KindTag<Essential>{});
  if (kind == Model::fundamental) return work(KindTag<Fundamental>{});
  work(KindTag<Planar>{});
}

/// What a heat has found.
template <class Kind>
struct Winner {
  Refined<typename Kind::Estimate> refined = zero_estimate<Refined<typename Kind::Estimate>>();
  Standing standing;
};

template <class Kind>
CUDASIFT_HD Winner<Kind>& candidate(const PairScratch& scratch, int heat) {
  static_assert(sizeof(Winner<Kind>) <= sizeof(Candidate));
  return *reinterpret_cast<Winner<Kind>*>(scratch.candidates + heat);
}

template <class Kind, class Team>
CUDASIFT_HD Winner<Kind> run_heat(const Team& team, Model kind, const Heat& heat,
                                  const PairScratch& scratch) {
  const Scene& scene = scratch.scene;
  const float threshold = heat.options.threshold;
  const Pairs pairs = scratch.gathered().first(kMostRanked);
  const bool lacks_cameras = !scene.cameras[0].is_known() || !scene.cameras[1].is_known();
  const int fewest_inliers = heat.options.min_inliers + Kind::free_inliers();
  if (pairs.count < fewest_inliers) return {};
  if (kind == Model::essential && lacks_cameras) return {};

  const Kind model(kind, scene, threshold);
  const auto found = [&] {
    if constexpr (std::is_same_v<Kind, Fundamental>) {
      if (heat.number % 2 == 1) {
        return search_beside_plane(team, model, scene, pairs, heat);
      }
    }
    return search(team, model, pairs, heat, fewest_inliers);
  }();
  if (found.score == 0) return {};
  const auto refined = develop(team, model, found.estimate, pairs, threshold);
  return {refined, standing_of(team, model, refined.estimate, pairs, threshold)};
}

/// The heat with the best candidate that has support, or -1.
template <class Team, class Kind>
CUDASIFT_HD int choose_heat(const Team& team, Model kind, const Kind& model,
                            const FitOptions& options, const PairScratch& scratch) {
  // Enough to hold the least inliers of any model that RANSAC can find.
  const int judged = greater(kMostRanked, 64 * options.min_inliers);
  const Pairs pairs = scratch.gathered().first(judged);
  for (std::uint32_t refused = 0;;) {
    const int best = best_standing(kind, kHeats, [&](int heat) {
      return (refused >> heat & 1) != 0 ? Standing{} : candidate<Kind>(scratch, heat).standing;
    });
    if (best < 0) return best;
    const InlierTest<Kind> test{model, candidate<Kind>(scratch, best).refined.estimate,
                                options.threshold};
    if (is_supported(team, scratch.scene, pairs, test, options.min_inliers)) return best;
    refused |= 1U << best;
  }
}

/// Writes the flags, which are worked out from the very numbers that the caller gets.
template <class Kind, class Team>
CUDASIFT_HD TwoViewModel finish(const Team& team, Model kind, const Correspondences& input,
                                const FitOptions& options, const PairScratch& scratch,
                                std::uint8_t* inliers) {
  constexpr int kLastSteps = 3;
  const float threshold = options.threshold;
  const Pairs pairs = scratch.gathered();
  const Kind model(kind, scratch.scene, threshold);
  TwoViewModel none;
  none.match_count = pairs.count;
  none.status = scratch.scene.status;
  none.kind = kind;

  if (const int heat = choose_heat(team, kind, model, options, scratch); heat >= 0) {
    const auto estimate =
        refine(team, model, candidate<Kind>(scratch, heat).refined, pairs, threshold, kLastSteps)
            .estimate;
    TwoViewModel result = none;
    model.report(estimate, result);
    const Matrix3d matrix = entries(result.b_from_a);
    const MatchReader read(input);
    const Sums<2> sums = team.template sum<2>(pairs.count, [&](int i) {
      const Pair pair = read(i).pair;
      const double squared_error = typename Kind::ExactError(matrix, pair).squared_error();
      const bool inlier = squared_error <= static_cast<double>(threshold) * threshold &&
                          model.squared_error(estimate, pair) < INFINITY;
      inliers[i] = inlier ? 1 : 0;
      return inlier ? Sums<2>{1, static_cast<float>(squared_error)} : Sums<2>{};
    });
    result.inlier_count = static_cast<int>(sums[0]);  // Exact up to kMaxRows.
    result.residual = sqrtf(sums[1] / sums[0]);
    if (result.inlier_count >= options.min_inliers) return result;
  }
  team.for_each(pairs.count, [&](int i) { inliers[i] = 0; });
  return none;
}

}  // namespace cudasift::geometry
