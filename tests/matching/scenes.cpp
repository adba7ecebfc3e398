#include "matching/scenes.hpp"

#include <algorithm>
#include <cmath>

#include <opencv2/imgproc.hpp>

#include "drawing/outline.hpp"

namespace cudasift {

bool operator==(const Match& a, const Match& b) {
  return a.query == b.query && a.train == b.train && a.distance == b.distance;
}

bool operator==(const Neighbours& a, const Neighbours& b) {
  return a.train == b.train && a.distance == b.distance;
}

bool operator==(const Homography& a, const Homography& b) {
  return a.b_from_a == b.b_from_a && a.inliers == b.inliers && a.residual == b.residual;
}

std::ostream& operator<<(std::ostream& stream, const Match& match) {
  return stream << match.query << " -> " << match.train << " at " << match.distance;
}

std::ostream& operator<<(std::ostream& stream, const Neighbours& neighbours) {
  return stream << neighbours.train[0] << " at " << neighbours.distance[0] << " and "
                << neighbours.train[1] << " at " << neighbours.distance[1];
}

namespace test {

cv::Mat as_matrix(const Descriptors& descriptors) {
  return {static_cast<int>(descriptors.size()), kDescriptorBytes, CV_8U,
          const_cast<Descriptor*>(descriptors.data())};
}

Descriptors random_descriptors(int count, int seed, int bound) {
  Descriptors descriptors(count);
  if (count > 0) cv::RNG(seed).fill(as_matrix(descriptors), cv::RNG::UNIFORM, 0, bound);
  return descriptors;
}

Descriptors related_descriptors(const Descriptors& originals, int count, int seed) {
  Descriptors descriptors = random_descriptors(count, seed);
  cv::RNG random(seed);
  for (int row = 0; row < count && !originals.empty(); row += 2) {
    const Descriptor& original = originals[random(originals.size())];
    std::copy_n(original.begin(), random.uniform(32, kDescriptorBytes), descriptors[row].begin());
  }
  return descriptors;
}

std::vector<Neighbours> brute_force_neighbours(const Descriptors& query, const Descriptors& train) {
  std::vector<Neighbours> result(query.size(), {{-1, -1}, {INFINITY, INFINITY}});
  if (query.empty() || train.empty()) return result;
  cv::Mat squared;
  cv::batchDistance(as_matrix(query), as_matrix(train), squared, CV_32S, cv::noArray(),
                    cv::NORM_L2SQR);
  for (int row = 0; row < squared.rows; ++row) {
    int* distances = squared.ptr<int>(row);
    for (int rank = 0; rank < std::min(2, squared.cols); ++rank) {
      int* nearest = std::min_element(distances, distances + squared.cols);
      result[row].train[rank] = static_cast<int>(nearest - distances);
      result[row].distance[rank] = std::sqrt(static_cast<float>(*nearest));
      *nearest = INT_MAX;
    }
  }
  return result;
}

std::vector<Match> brute_force_matches(const Descriptors& query, const Descriptors& train,
                                       const MatchOptions& options) {
  const std::vector<Neighbours> forward = brute_force_neighbours(query, train);
  const std::vector<Neighbours> back = brute_force_neighbours(train, query);
  const auto passes = [&](const Neighbours& two) {
    return options.ratio == 1 ||
           (two.train[1] >= 0 && two.distance[0] < options.ratio * two.distance[1]);
  };
  std::vector<Match> matches;
  for (int row = 0; row < static_cast<int>(query.size()); ++row) {
    const Match match{row, forward[row].train[0], forward[row].distance[0]};
    if (match.train < 0 || match.distance > options.max_distance || !passes(forward[row])) continue;
    if ((options.mutual || options.symmetric) && back[match.train].train[0] != row) continue;
    if (options.symmetric && !passes(back[match.train])) continue;
    matches.push_back(match);
  }
  return matches;
}

void Scene::add(cv::Point2d in_a, cv::Point2d in_b) {
  matches.push_back({static_cast<int>(a.size()), static_cast<int>(b.size())});
  a.push_back({static_cast<float>(in_a.x), static_cast<float>(in_a.y)});
  b.push_back({static_cast<float>(in_b.x), static_cast<float>(in_b.y)});
}

Scene planar_scene(int inliers, int outliers, int seed, double noise, cv::Size size) {
  cv::RNG random(seed);
  const auto anywhere = [&] {
    return cv::Point2d{random.uniform(0.0, 1.0) * size.width,
                       random.uniform(0.0, 1.0) * size.height};
  };
  std::vector<cv::Point2f> from;
  std::vector<cv::Point2f> to;
  for (const cv::Point2d corner : demo::corners(size)) {
    from.emplace_back(corner);
    to.emplace_back(0.7 * corner + 0.3 * anywhere());
  }
  std::rotate(to.begin(), to.begin() + seed % 4, to.end());

  Scene scene{size, cv::getPerspectiveTransform(from, to), {}, {}, {}};
  for (int left = inliers + outliers; left > 0; --left) {
    const cv::Point2d point = anywhere();
    const cv::Point2d error{random.gaussian(noise), random.gaussian(noise)};
    const bool inlier = random.uniform(0, left) < inliers;
    inliers -= inlier ? 1 : 0;
    scene.add(point, inlier ? demo::transfer(scene.b_from_a, point) + error : anywhere());
  }
  return scene;
}

double corner_error(const HomographyModel& model, const cv::Matx33d& truth, cv::Size size) {
  return demo::corner_error(cv::Matx33d(model.b_from_a.data()), truth, size);
}

}  // namespace test
}  // namespace cudasift
