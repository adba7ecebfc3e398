#include "collection/similarity.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>

namespace cudasift::collection {
namespace {

constexpr std::size_t kSketchRows = 256;
// Unrelated sketches seldom have this many matches.
constexpr int kSurelyAlike = 6;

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
  return {.matching = {.ratio = 0.8F, .symmetric = true},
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

Likeness::Likeness(int images, int neighbours, std::optional<int> in_sequence)
    : neighbours_(neighbours), in_sequence_(in_sequence), best_(images) {}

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
    if (in_sequence_ && (gap <= *in_sequence_ || matches < kSurelyAlike)) continue;
    offer(a, {matches, -gap, b});
    offer(b, {matches, -gap, a});
  }
}

// Images that overlap only a little share too few of their largest features to stand out. So the
// places that the sure neighbours leave go first to those neighbours' own sure neighbours, each as
// strong as the weaker of its two links.
std::vector<Likeness::Candidate> Likeness::neighbours_of(int image) const {
  const std::vector<Candidate>& best = best_[image];
  if (in_sequence_ || best.size() < neighbours_) return best;
  const auto is_sure = [](const Candidate& other) { return other.matches >= kSurelyAlike; };
  const auto sure_of = [&](int one) { return best_[one] | std::views::filter(is_sure); };

  std::vector chosen(std::from_range, sure_of(image));
  std::unordered_map<int, int> strengths;
  for (const Candidate& other : best) strengths[other.image] = other.matches;
  for (const Candidate& between : chosen) {
    for (const Candidate& other : sure_of(between.image)) {
      int& strength = strengths[other.image];
      strength = std::max(strength, std::min(between.matches, other.matches));
    }
  }
  strengths.erase(image);
  for (const Candidate& other : chosen) strengths.erase(other.image);

  const auto sure_count = std::ssize(chosen);
  for (const auto& [other, strength] : strengths)
    chosen.push_back({strength, -std::abs(other - image), other});
  std::ranges::sort(chosen | std::views::drop(sure_count), std::greater());
  chosen.resize(neighbours_);
  return chosen;
}

ImagePairs Likeness::pairs() const {
  ImagePairs pairs;
  for (int image = 0; image < std::ssize(best_); ++image) {
    for (const Candidate& other : neighbours_of(image)) pairs.emplace_back(image, other.image);
  }
  normalise(pairs);
  return pairs;
}

}  // namespace cudasift::collection
