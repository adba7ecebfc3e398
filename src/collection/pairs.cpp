#include "collection/pairs.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <format>
#include <functional>
#include <numbers>
#include <queue>
#include <ranges>
#include <set>
#include <unordered_map>

#include "io/text_file.hpp"

namespace cudasift::collection {
namespace {

struct PlacedImage {
  std::array<double, 3> at;
  int image;
};

// On a round Earth of radius 1, which is true enough to rank neighbours.
std::array<double, 3> on_the_globe(const GpsPosition& position) {
  const double latitude = position.latitude * std::numbers::pi / 180;
  const double longitude = position.longitude * std::numbers::pi / 180;
  return {std::cos(latitude) * std::cos(longitude), std::cos(latitude) * std::sin(longitude),
          std::sin(latitude)};
}

// With the images sorted along their widest axis, each looks both ways until the gap on that axis
// alone is too large.
void add_nearest(std::vector<PlacedImage> images, std::size_t neighbours, ImagePairs& pairs) {
  if (images.empty()) return;
  const auto along = [](int axis) {
    return [axis](const PlacedImage& image) { return image.at[axis]; };
  };
  const int axis = std::ranges::max({0, 1, 2}, {}, [&](int candidate) {
    const auto [low, high] = std::ranges::minmax(images | std::views::transform(along(candidate)));
    return high - low;
  });
  std::ranges::stable_sort(images, {}, along(axis));

  for (std::ptrdiff_t index = 0; index < std::ssize(images); ++index) {
    const auto& [at, image] = images[index];
    std::priority_queue<std::pair<double, int>> nearest;  // By the distance squared.
    const auto offer = [&](std::ptrdiff_t other) {
      if (other < 0 || other >= std::ssize(images)) return false;
      const auto gap = [&](int on) { return std::pow(images[other].at[on] - at[on], 2); };
      if (nearest.size() == neighbours && gap(axis) >= nearest.top().first) return false;
      nearest.emplace(gap(0) + gap(1) + gap(2), images[other].image);
      if (nearest.size() > neighbours) nearest.pop();
      return true;
    };
    for (std::ptrdiff_t step = 1;; ++step) {
      const bool has_earlier = offer(index - step);
      if (!offer(index + step) && !has_earlier) break;
    }
    for (; !nearest.empty(); nearest.pop()) pairs.emplace_back(image, nearest.top().second);
  }
}

using Places = std::unordered_map<std::string, int>;

// A name may have Windows' separators, or parts such as "./".
std::optional<int> place_of(std::string name, const Places& places) {
  if (!places.contains(name)) std::ranges::replace(name, '\\', '/');
  const auto found = places.find(std::filesystem::path(name).lexically_normal());
  return found != places.end() ? std::optional(found->second) : std::nullopt;
}

// Names may hold spaces, so a line is split where that leaves a name on each side.
std::optional<ImagePair> split(const std::string& line, const Places& places) {
  for (std::size_t gap = line.find_first_of(io::kSpaces); gap != std::string::npos;
       gap = line.find_first_of(io::kSpaces, gap + 1)) {
    const std::optional<int> first = place_of(line.substr(0, gap), places);
    const std::optional<int> second =
        first ? place_of(io::trimmed(line.substr(gap)), places) : first;
    if (second) return ImagePair(*first, *second);
  }
  return std::nullopt;
}

// Calls `take(line, places)` for each line, which returns whether it names `what`.
void read_list(const std::filesystem::path& list, const std::vector<std::string>& names,
               const char* what,
               const std::function<bool(const std::string&, const Places&)>& take) {
  Places places;
  for (const std::string& name : names) places.emplace(name, places.size());
  for (const auto& [index, line] : std::views::enumerate(io::read_lines(list))) {
    if (take(line, places) || line.empty() || line[0] == '#') continue;
    throw FileError(
        list, std::format("line {} does not name {} of the folder: {}", index + 1, what, line));
  }
}

}  // namespace

void normalise(ImagePairs& pairs) {
  for (auto& [first, second] : pairs) {
    if (first > second) std::swap(first, second);
  }
  const auto is_lone = [](ImagePair pair) { return pair.first == pair.second; };
  std::erase_if(pairs, is_lone);
  std::ranges::sort(pairs);
  pairs.erase(std::ranges::unique(pairs).begin(), pairs.end());
}

ImagePairs sequence_pairs(int count, int neighbours) {
  ImagePairs pairs;
  for (int first = 0; first < count; ++first) {
    for (int second = first + 1; second < count && second - first <= neighbours; ++second) {
      pairs.emplace_back(first, second);
    }
  }
  return pairs;
}

ImagePairs gps_pairs(const std::vector<std::optional<GpsPosition>>& positions, int neighbours) {
  const int count = static_cast<int>(positions.size());
  ImagePairs pairs = sequence_pairs(count, neighbours / 10);
  std::vector<PlacedImage> placed;
  for (int image = 0; image < count; ++image) {
    if (!positions[image]) {
      const int last = std::min(image + (neighbours + 1) / 2, count - 1);
      for (int other = std::max(image - (neighbours + 1) / 2, 0); other <= last; ++other) {
        pairs.emplace_back(image, other);
      }
      continue;
    }
    placed.push_back({on_the_globe(*positions[image]), image});
  }
  add_nearest(std::move(placed), neighbours, pairs);
  normalise(pairs);
  return pairs;
}

ImagePairs listed_pairs(const std::filesystem::path& list, const std::vector<std::string>& names) {
  ImagePairs pairs;
  read_list(list, names, "two images", [&](const std::string& line, const Places& places) {
    const std::optional<ImagePair> pair = split(line, places);
    if (pair) pairs.push_back(*pair);
    return pair.has_value();
  });
  normalise(pairs);
  return pairs;
}

std::vector<int> listed_images(const std::filesystem::path& list,
                               const std::vector<std::string>& names) {
  std::set<int> images;
  read_list(list, names, "an image", [&](const std::string& line, const Places& places) {
    const std::optional<int> place = place_of(line, places);
    if (place) images.insert(*place);
    return place.has_value();
  });
  if (images.empty()) throw FileError(list, "it names no image");
  return {std::from_range, images};
}

}  // namespace cudasift::collection
