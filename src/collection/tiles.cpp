#include "collection/tiles.hpp"

#include <algorithm>
#include <ranges>
#include <unordered_map>
#include <utility>

namespace cudasift::collection {
namespace {

// Numbers the images breadth first, so that most pairs have two numbers that are near each other.
std::vector<int> ranks_outwards(const ImagePairs& pairs, int count) {
  std::vector<std::vector<int>> neighbours(count);
  for (const auto& [a, b] : pairs) {
    neighbours[a].push_back(b);
    neighbours[b].push_back(a);
  }
  std::vector<int> ranks(count, -1);
  std::vector<int> queue;
  const auto see = [&](int image) {
    if (ranks[image] >= 0) return;
    ranks[image] = static_cast<int>(queue.size());
    queue.push_back(image);
  };
  for (int start = 0, next = 0; start < count; ++start) {
    for (see(start); next < std::ssize(queue); ++next)
      std::ranges::for_each(neighbours[queue[next]], see);
  }
  return ranks;
}

// A curve through the table of all pairs that finishes each square before it goes on to one with
// the same rows or the same columns. That holds for squares of every size, so it suits any memory.
// The two numbers' bits take turns, and are read as a Gray code.
std::uint64_t place_on_curve(std::uint32_t row, std::uint32_t column) {
  std::uint64_t place = 0;
  for (int bit = 31; bit >= 0; --bit) {
    for (const std::uint32_t number : {row, column})
      place = place << 1 | ((place ^ number >> bit) & 1);
  }
  return place;
}

}  // namespace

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
  const std::vector<int> ranks = ranks_outwards(pairs, count);
  const auto with_place = [&](ImagePair pair) {
    const auto [low, high] = std::minmax(ranks[pair.first], ranks[pair.second]);
    return std::pair(place_on_curve(low, high), pair);
  };
  std::vector placed(std::from_range, pairs | std::views::transform(with_place));
  std::ranges::sort(placed);
  return {std::from_range, placed | std::views::values};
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
