#include "matching/scenes.hpp"

#include <algorithm>
#include <cmath>

#include <opencv2/calib3d.hpp>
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
  return a.b_from_a == b.b_from_a && a.inliers == b.inliers && a.residual == b.residual &&
         a.essential == b.essential;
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

namespace {

cv::Point2d anywhere(cv::RNG& random, cv::Size size) {
  return {random.uniform(0.0, 1.0) * size.width, random.uniform(0.0, 1.0) * size.height};
}

// Mixes inliers, which `seen_in_b` places, among outliers. The noise plays no part in the draws.
template <class SeenInB>
void fill(Scene& scene, int inliers, int outliers, double noise, cv::RNG& random,
          const SeenInB& seen_in_b) {
  for (int left = inliers + outliers; left > 0; --left) {
    const cv::Point2d point = anywhere(random, scene.size);
    const cv::Point2d error{random.gaussian(noise), random.gaussian(noise)};
    const bool inlier = random.uniform(0, left) < inliers;
    inliers -= inlier ? 1 : 0;
    scene.add(point, inlier ? seen_in_b(point) + error : anywhere(random, scene.size));
  }
}

Scene moved_plane(cv::Size size, const cv::Matx33d& b_from_a, int inliers, int outliers,
                  double noise, cv::RNG& random) {
  Scene scene{size, b_from_a, {}, {}, {}, {}, {}};
  fill(scene, inliers, outliers, noise, random,
       [&](cv::Point2d point) { return demo::transfer(b_from_a, point); });
  return scene;
}

// The first numbers from a small seed are nearly the same for all.
cv::RNG stirred(int seed) { return {0x9E3779B97F4A7C15U * seed}; }

}  // namespace

Scene planar_scene(int inliers, int outliers, int seed, double noise, cv::Size size) {
  cv::RNG random(seed);
  std::vector<cv::Point2f> from;
  std::vector<cv::Point2f> to;
  for (const cv::Point2d corner : demo::corners(size)) {
    from.emplace_back(corner);
    to.emplace_back(0.7 * corner + 0.3 * anywhere(random, size));
  }
  std::rotate(to.begin(), to.begin() + seed % 4, to.end());
  return moved_plane(size, cv::getPerspectiveTransform(from, to), inliers, outliers, noise, random);
}

cv::Matx33d matrix_of(const Camera& camera) {
  return {camera.fx, 0, camera.cx, 0, camera.fy, camera.cy, 0, 0, 1};
}

Scene deep_scene(int inliers, int outliers, int seed, double noise, double on_plane) {
  cv::RNG random = stirred(seed);
  const auto any_direction = [&] {
    return cv::normalize(cv::Vec3d{random.gaussian(1), random.gaussian(1), random.gaussian(1)});
  };
  Scene scene{{1000, 800}, {}, {}, {}, {}, {}, any_direction()};
  cv::Rodrigues(0.3 * any_direction(), scene.rotation);
  const cv::Vec3d plane = (cv::Vec3d(0, 0, 1) + 0.4 * any_direction()) / 5;
  const cv::Matx33d camera = matrix_of(kCamera);
  fill(scene, inliers, outliers, noise, random, [&](cv::Point2d point) {
    const cv::Vec3d ray = camera.inv() * cv::Vec3d(point.x, point.y, 1);
    const double depth =
        random.uniform(0.0, 1.0) < on_plane ? 1 / plane.dot(ray) : random.uniform(3.0, 9.0);
    const cv::Vec3d seen = camera * (scene.rotation * (depth * ray) + scene.translation);
    return cv::Point2d(seen[0] / seen[2], seen[1] / seen[2]);
  });
  return scene;
}

Scene scene_for(Model kind, int inliers, int outliers, int seed, double noise) {
  if (is_epipolar(kind)) return deep_scene(inliers, outliers, seed, noise);
  if (kind == Model::homography) return planar_scene(inliers, outliers, seed, noise);
  cv::RNG random = stirred(seed);
  const double angle = kind >= Model::rigid ? random.uniform(-CV_PI, CV_PI) : 0;
  const double scale = kind >= Model::similarity ? random.uniform(0.5, 1.5) : 1;
  const double shear = kind == Model::affine ? 0.3 : 0;
  const double c = scale * std::cos(angle);
  const double s = scale * std::sin(angle);
  const cv::Point2d shift = anywhere(random, {200, 200});
  return moved_plane({1000, 800}, {c, shear - s, shift.x, s, c, shift.y, 0, 0, 1}, inliers,
                     outliers, noise, random);
}

std::vector<double> errors_of(const TwoViewModel& model, const Scene& scene) {
  const cv::Matx33d matrix(model.b_from_a.data());
  std::vector<double> errors;
  for (const Match& match : scene.matches) {
    const cv::Point2d a(scene.a[match.query].x, scene.a[match.query].y);
    const cv::Point2d b(scene.b[match.train].x, scene.b[match.train].y);
    errors.push_back(
        is_epipolar(model.kind)
            ? std::sqrt(cv::sampsonDistance(cv::Vec3d(a.x, a.y, 1), cv::Vec3d(b.x, b.y, 1), matrix))
            : cv::norm(demo::transfer(matrix, a) - b));
  }
  return errors;
}

double pose_error(const TwoViewModel& model, const Scene& scene) {
  cv::Vec3d turn;
  cv::Rodrigues(cv::Matx33d(model.rotation.data()) * scene.rotation.t(), turn);
  const double cosine = cv::normalize(scene.translation).dot(cv::Vec3d(model.translation.data()));
  return std::max(cv::norm(turn), std::acos(std::min(cosine, 1.0))) * 180 / CV_PI;
}

double corner_error(const HomographyModel& model, const cv::Matx33d& truth, cv::Size size) {
  return demo::corner_error(cv::Matx33d(model.b_from_a.data()), truth, size);
}

}  // namespace test
}  // namespace cudasift
