#pragma once

// Seeded descriptors and correspondences, and the plain answers that results are held against.

#include <ostream>
#include <vector>

#include <opencv2/core.hpp>

#include <cudasift/homography.hpp>

namespace cudasift {

bool operator==(const Match& a, const Match& b);
bool operator==(const Neighbours& a, const Neighbours& b);
bool operator==(const Homography& a, const Homography& b);
std::ostream& operator<<(std::ostream& stream, const Match& match);
std::ostream& operator<<(std::ostream& stream, const Neighbours& neighbours);

namespace test {

using Descriptors = std::vector<Descriptor>;

/// Each byte is uniform below `bound`.
Descriptors random_descriptors(int count, int seed, int bound = 256);
/// Random rows, some of them noisy copies of `originals`: near enough to match, or nearly so.
Descriptors related_descriptors(const Descriptors& originals, int count, int seed);
cv::Mat as_matrix(const Descriptors& descriptors);

/// From OpenCV's whole matrix of distances.
std::vector<Neighbours> brute_force_neighbours(const Descriptors& query, const Descriptors& train);
std::vector<Match> brute_force_matches(const Descriptors& query, const Descriptors& train,
                                       const MatchOptions& options = {});

/// Points in two images of one size, and matches between them.
struct Scene {
  cv::Size size;
  cv::Matx33d b_from_a;
  std::vector<Keypoint> a;
  std::vector<Keypoint> b;
  std::vector<Match> matches;
  cv::Matx33d rotation;  ///< Of a deep scene, as is the next.
  cv::Vec3d translation;

  void add(cv::Point2d in_a, cv::Point2d in_b);
};

/// A plane in perspective. Inliers have Gaussian `noise` in B, and are mixed among the outliers.
Scene planar_scene(int inliers, int outliers, int seed, double noise = 0.5,
                   cv::Size size = {1000, 800});

inline constexpr Camera kCamera{1100, 1120, 510, 390};
cv::Matx33d matrix_of(const Camera& camera);

/// Two views through kCamera, whose poses follow from the seed alone. A share of the inliers lies
/// on one plane.
Scene deep_scene(int inliers, int outliers, int seed, double noise, double on_plane = 0);

inline constexpr Model kPlanarModels[] = {Model::translation, Model::rigid, Model::similarity,
                                          Model::affine, Model::homography};
inline constexpr Model kModels[] = {Model::translation, Model::rigid,      Model::similarity,
                                    Model::affine,      Model::homography, Model::fundamental,
                                    Model::essential};

/// A scene that needs all the freedom of this model, and no more.
Scene scene_for(Model kind, int inliers, int outliers, int seed, double noise);

/// Each match's error by the model's `b_from_a`, as OpenCV has it.
std::vector<double> errors_of(const TwoViewModel& model, const Scene& scene);

/// The larger of the rotation's and the translation's error, in degrees.
double pose_error(const TwoViewModel& model, const Scene& scene);

/// The mean distance between where the two matrices take the corners of an image.
double corner_error(const HomographyModel& model, const cv::Matx33d& truth, cv::Size size);

}  // namespace test
}  // namespace cudasift
