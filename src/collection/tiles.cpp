#include "collection/tiles.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace cudasift::collection {

std::size_t Band::size() const {
  const std::size_t width = std::clamp(neighbours, 0, std::max(count - 1, 0));
  return width * count - width * (width + 1) / 2;
}

std::generator<Tile> tiles_of(Band band, int side) {
  for (int left = 0; left < band.count; left += side) {
    const int right = std::min(left + side, band.count);
    for (int top = std::max(left - band.neighbours, 0) / side * side; top <= left; top += side) {
      Tile tile{{std::from_range, std::views::iota(left, right)}, {}};
      const int first_row = top == left ? 0 : right - left;
      if (top < left) tile.images.append_range(std::views::iota(top, top + side));
      for (int a = top; a < std::min(top + side, right); ++a) {
        for (int b = std::max(a + 1, left); b < right && b - a <= band.neighbours; ++b) {
          tile.pairs.push_back({first_row + a - top, b - left});
        }
      }
      if (!tile.pairs.empty()) co_yield std::move(tile);
    }
  }
}

std::generator<Tile> tiles_of(ImagePairs pairs, int side) {
  Tile tile;
  std::unordered_map<int, int> places;
  const auto place = [&](int image) {
    const auto [entry, is_new] = places.emplace(image, static_cast<int>(tile.images.size()));
    if (is_new) tile.images.push_back(image);
    return entry->second;
  };
  for (const auto& [a, b] : pairs) {
    const auto more = std::ptrdiff_t{!places.contains(a)} + !places.contains(b);
    if (std::ssize(tile.images) + more > 2 * side || std::ssize(tile.pairs) == side * side) {
      co_yield std::exchange(tile, {});
      places.clear();
    }
    tile.pairs.push_back({place(a), place(b)});
  }
  if (!tile.pairs.empty()) co_yield std::move(tile);
}

ImagePairs by_neighbourhood(const ImagePairs& pairs, int count) {
  std::vector<std::vector<int>> neighbours(count);
  for (const auto& [a, b] : pairs) {
    neighbours[a].push_back(b);
    neighbours[b].push_back(a);
  }
  enum class State : char { unseen, queued, done };
  std::vector<State> states(count);
  std::vector<int> queue;
  const auto see = [&](int image) {
    if (states[image] != State::unseen) return;
    states[image] = State::queued;
    queue.push_back(image);
  };
  ImagePairs ordered;
  ordered.reserve(pairs.size());
  for (int start = 0, next = 0; start < count; ++start) {
    for (see(start); next < std::ssize(queue); ++next) {
      const int image = queue[next];
      states[image] = State::done;
      for (const int other : neighbours[image]) {
        if (states[other] != State::done) ordered.emplace_back(std::minmax(image, other));
        see(other);
      }
    }
  }
  return ordered;
}

void drop_unused_images(Tile& tile) {
  const std::vector<int> images = std::exchange(tile.images, {});
  std::vector<int> places(images.size(), -1);
  const auto renumber = [&](std::int32_t& place) {
    if (places[place] < 0) {
      places[place] = static_cast<int>(tile.images.size());
      tile.images.push_back(images[place]);
    }
    place = places[place];
  };
  for (SetPair& pair : tile.pairs) {
    renumber(pair.a);
    renumber(pair.b);
  }
}

}  // namespace cudasift::collection
