#pragma once

// Finds images that look alike, with no trained file. An image's sketch is its largest features,
// and two images are as alike as their sketches have matches.

#include <mutex>

#include "collection/pair_lane.hpp"
#include "collection/pairs.hpp"

namespace cudasift::collection {

/// How sketches are compared.
PairRules sketch_rules(int images);

/// Keeps the sketch of each image, which is made once. Any thread may call it.
class SketchBook {
 public:
  explicit SketchBook(int images) : sketches_(images) {}

  /// Saves reading a new image back from the store.
  void add(int image, const Features& features);
  /// `whole` is asked for an image that was not added.
  PairImage sketch(int image, const ImageSource& whole);

 private:
  std::mutex mutex_;
  std::vector<std::optional<std::vector<Descriptor>>> sketches_;
};

/// The images that are most like each image, of those that it has been compared with. Any thread
/// may call it.
class Likeness {
 public:
  /// With `in_sequence`, it looks for loops alone: images within that many places of each other do
  /// not count, nor those that are not surely alike.
  Likeness(int images, int neighbours, std::optional<int> in_sequence = {});

  void add(const Tile& tile, const TileResult& result);
  ImagePairs pairs() const;

 private:
  // Of two that are equally alike, the one that is nearer in the list wins.
  struct Candidate {
    int matches;
    int nearness;
    int image;

    auto operator<=>(const Candidate&) const = default;
  };

  void offer(int image, const Candidate& candidate);
  std::vector<Candidate> neighbours_of(int image) const;

  const std::size_t neighbours_;
  const std::optional<int> in_sequence_;
  std::mutex mutex_;
  std::vector<std::vector<Candidate>> best_;  // Each is a heap, with its worst in front.
};

}  // namespace cudasift::collection
