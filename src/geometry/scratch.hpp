#pragma once

// The memory in which the stages of a fit hand their results on.

#include <cudasift/estimator.hpp>

#include "base/arena.hpp"
#include "geometry/pairs.hpp"

namespace cudasift::geometry {

/// RANSAC runs this many times over, each with its share of the samples. The best raw hypothesis
/// often refines to a worse model than another does.
inline constexpr int kHeats = 16;

/// What is known of a pair of images before any model is fitted.
struct Scene {
  int match_count;
  int overlay_count;  ///< The matches that were set aside as an overlay.
  Status status;
  Camera cameras[2];
  Camera frames[2];  ///< Stand-ins for cameras, which bring the matches to about [-1, 1].
};

/// A heat's winner: room for the Scored estimate of any model.
struct alignas(16) Candidate {
  std::byte bytes[96];
};

/// The models among which a verdict chooses.
inline constexpr Model kContenders[] = {Model::homography, Model::fundamental, Model::essential};

CUDASIFT_HD FitView nth_fit(const FitView& first, int index) {
  return {first.model + index, first.inliers + static_cast<std::size_t>(index) * first.capacity,
          first.capacity, first.memory, first.size - index};
}

/// Each array has the rows of one pair after those of another.
struct Scratch {
  int capacity;
  Scene* scenes;
  Pair* pairs;
  float* precisions;  ///< For each pair of points, the reciprocal of its relative variance.
  Candidate* candidates;
  FitView contenders[3];  ///< Empty unless there is to be a verdict.

  Scratch(Arena& arena, int matches, std::size_t size, bool for_verdicts)
      : capacity(matches),
        scenes(arena.take<Scene>(size)),
        pairs(arena.take<Pair>(size * matches)),
        precisions(arena.take<float>(size * matches)),
        candidates(arena.take<Candidate>(size * kHeats)) {
    const std::size_t fits = for_verdicts ? size : 0;
    for (FitView& view : contenders) {
      view = {arena.take<TwoViewModel>(fits), arena.take<std::uint8_t>(fits * matches), matches};
    }
  }
};

/// One pair's part of the scratch.
struct PairScratch {
  Scene& scene;
  Pair* pairs;
  float* precisions;
  Candidate* candidates;

  CUDASIFT_HD PairScratch(const Scratch& all, int index)
      : scene(all.scenes[index]),
        pairs(all.pairs + static_cast<std::size_t>(index) * all.capacity),
        precisions(all.precisions + static_cast<std::size_t>(index) * all.capacity),
        candidates(all.candidates + index * kHeats) {}

  CUDASIFT_HD Pairs gathered() const { return {pairs, scene.match_count, precisions}; }
};

}  // namespace cudasift::geometry
