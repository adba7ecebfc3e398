#include "collection/pairs.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>
#include <unordered_map>

#include <opencv2/flann/miniflann.hpp>

#include "io/file_error.hpp"

namespace cudasift::collection {
namespace {

constexpr const char* kSpaces = " \t\r";

// Metres from the centre of a round Earth, which is true enough to rank neighbours.
cv::Vec3d on_the_globe(const io::Position& position) {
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

std::string trimmed(const std::string& text) {
  const std::size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string::npos) return "";
  return text.substr(first, text.find_last_not_of(kSpaces) + 1 - first);
}

// Names may hold spaces, so a line is split where that leaves a name on each side.
std::optional<ImagePair> split(const std::string& line,
                               const std::unordered_map<std::string, int>& places) {
  for (std::size_t gap = line.find_first_of(kSpaces); gap != std::string::npos;
       gap = line.find_first_of(kSpaces, gap + 1)) {
    const auto first = places.find(line.substr(0, gap));
    if (first == places.end()) continue;
    const auto second = places.find(trimmed(line.substr(gap)));
    if (second != places.end()) return ImagePair(first->second, second->second);
  }
  return std::nullopt;
}

}  // namespace

void normalise(ImagePairs& pairs) {
  for (auto& [first, second] : pairs) {
    if (first > second) std::swap(first, second);
  }
  const auto is_lone = [](ImagePair pair) { return pair.first == pair.second; };
  pairs.erase(std::remove_if(pairs.begin(), pairs.end(), is_lone), pairs.end());
  std::sort(pairs.begin(), pairs.end());
  pairs.erase(std::unique(pairs.begin(), pairs.end()), pairs.end());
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

ImagePairs gps_pairs(const std::vector<std::optional<io::Position>>& positions, int neighbours) {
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
  std::unordered_map<std::string, int> places;
  for (const std::string& name : names) places.emplace(name, places.size());
  std::ifstream file(list);
  ImagePairs pairs;
  int number = 0;
  for (std::string line; std::getline(file, line);) {
    const std::string byte_order_mark = "\xEF\xBB\xBF";
    if (++number == 1 && line.rfind(byte_order_mark, 0) == 0) line.erase(0, byte_order_mark.size());
    if (line.find('\0') != std::string::npos) throw FileError(list, "the list must be UTF-8 text");
    line = trimmed(line);
    if (const std::optional<ImagePair> pair = split(line, places)) {
      pairs.push_back(*pair);
    } else if (!line.empty() && line[0] != '#') {
      throw FileError(list, "line " + std::to_string(number) +
                                " does not name two images of the folder: " + line);
    }
  }
  if (!file.eof()) throw FileError(list);
  normalise(pairs);
  return pairs;
}

}  // namespace cudasift::collection
