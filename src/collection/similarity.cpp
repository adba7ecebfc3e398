#include "collection/similarity.hpp"

#include <algorithm>
#include <ranges>

namespace cudasift::collection {
namespace {

constexpr std::size_t kSketchRows = 256;

std::vector<Descriptor> largest(const Features& features) {
  std::vector rows(std::from_range, std::views::iota(std::size_t{0}, features.size()));
  const auto end = rows.begin() + std::min(kSketchRows, rows.size());
  std::ranges::partial_sort(rows, end, {}, [&](std::size_t row) {
    return std::pair(-features.keypoints[row].size, row);
  });
  const auto descriptor = [&](std::size_t row) { return features.descriptors[row]; };
  return {std::from_range,
          std::ranges::subrange(rows.begin(), end) | std::views::transform(descriptor)};
}

}  // namespace

PairRules sketch_rules(int images) {
  return {
      .matching = {.ratio = getenv("X_R") ? (float)atof(getenv("X_R")) : 0.8F, .symmetric = true},
      .fitting = {},
      .rows = kSketchRows,
      .images = images};
}

void SketchBook::add(int image, const Features& features) {
  std::vector<Descriptor> sketch = largest(features);
  const std::lock_guard lock(mutex_);
  sketches_[image] = std::move(sketch);
}

PairImage SketchBook::sketch(int image, const ImageSource& whole) {
  std::unique_lock lock(mutex_);
  if (!sketches_[image]) {
    lock.unlock();
    add(image, whole(image).features);
    lock.lock();
  }
  return {{std::vector<Keypoint>(sketches_[image]->size()), *sketches_[image]}, {}};
}

Likeness::Likeness(int images, int neighbours, int passed_over, int least_matches)
    : neighbours_(neighbours),
      passed_over_(passed_over),
      least_matches_(least_matches),
      best_(images) {}

void Likeness::offer(int image, const Candidate& candidate) {
  std::vector<Candidate>& best = best_[image];
  if (best.size() == neighbours_) {
    if (candidate < best.front()) return;
    std::ranges::pop_heap(best, std::greater());
    best.pop_back();
  }
  best.push_back(candidate);
  std::ranges::push_heap(best, std::greater());
}

void Likeness::add(const Tile& tile, const TileResult& result) {
  const std::lock_guard lock(mutex_);
  for (const auto& [pair, matches] : std::views::zip(tile.pairs, result.match_counts)) {
    const int a = tile.images[pair.a];
    const int b = tile.images[pair.b];
    const int gap = std::abs(a - b);
    if (gap <= passed_over_ || matches < least_matches_) continue;
    offer(a, {matches, -gap, b});
    offer(b, {matches, -gap, a});
  }
}

ImagePairs Likeness::pairs() const {
  ImagePairs pairs;
  for (const auto& [image, best] : std::views::enumerate(best_)) {
    for (const Candidate& other : best) pairs.emplace_back(image, other.image);
  }
  normalise(pairs);
  return pairs;
}

}  // namespace cudasift::collection
