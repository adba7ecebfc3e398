#include "collection/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include <opencv2/flann/miniflann.hpp>

#include "io/text_file.hpp"

namespace cudasift::collection {
namespace {

// Metres from the centre of a round Earth, which is true enough to rank neighbours.
cv::Vec3d on_the_globe(const GpsPosition& position) {
  constexpr double kRadius = 6.371e6;
  const double latitude = position.latitude * CV_PI / 180;
  const double longitude = position.longitude * CV_PI / 180;
  return kRadius * cv::Vec3d(std::cos(latitude) * std::cos(longitude),
                             std::cos(latitude) * std::sin(longitude), std::sin(latitude));
}

// Row i holds the rows nearest to row i, itself among them.
cv::Mat1i nearest_rows(const cv::Mat1f& points, int count) {
  cv::flann::IndexParams exact_tree;
  exact_tree.setAlgorithm(cvflann::FLANN_INDEX_KDTREE_SINGLE);
  cv::Mat1i nearest;
  cv::Mat distances;
  cv::flann::Index(points, exact_tree).knnSearch(points, nearest, distances, count);
  return nearest;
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

ImagePairs all_pairs(int count) { return sequence_pairs(count, count); }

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
  std::vector<int> placed;
  cv::Mat1f points;
  for (int image = 0; image < count; ++image) {
    if (!positions[image]) {
      const int last = std::min(image + (neighbours + 1) / 2, count - 1);
      for (int other = std::max(image - (neighbours + 1) / 2, 0); other <= last; ++other) {
        pairs.emplace_back(image, other);
      }
      continue;
    }
    placed.push_back(image);
    // From the first image: a float resolves only half a metre of the Earth's radius.
    const cv::Vec3f offset = on_the_globe(*positions[image]) - on_the_globe(*positions[placed[0]]);
    points.push_back(cv::Mat1f(offset.t()));
  }
  if (points.rows > 1) {
    const cv::Mat1i nearest = nearest_rows(points, std::min(neighbours + 1, points.rows));
    for (int row = 0; row < nearest.rows; ++row) {
      for (const int other : nearest.row(row)) pairs.emplace_back(placed[row], placed[other]);
    }
  }
  normalise(pairs);
  return pairs;
}

ImagePairs listed_pairs(const std::filesystem::path& list, const std::vector<std::string>& names) {
  Places places;
  for (const std::string& name : names) places.emplace(name, places.size());
  ImagePairs pairs;
  int number = 0;
  for (const std::string& line : io::read_lines(list)) {
    ++number;
    if (const std::optional<ImagePair> pair = split(line, places)) {
      pairs.push_back(*pair);
    } else if (!line.empty() && line[0] != '#') {
      throw FileError(list, "line " + std::to_string(number) +
                                " does not name two images of the folder: " + line);
    }
  }
  normalise(pairs);
  return pairs;
}

}  // namespace cudasift::collection
