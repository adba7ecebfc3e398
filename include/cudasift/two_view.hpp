#pragma once

// How two views of a scene relate: what an Estimator finds, and what guides a Matcher.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <vector>

#include <cudasift/features.hpp>

namespace cudasift {

enum class Model : std::int32_t {
  translation,
  rigid,       ///< A turn and a shift.
  similarity,  ///< A turn, a shift and one scale.
  affine,
  homography,   ///< A plane, or any scene from a camera that only turns.
  fundamental,  ///< Any rigid scene.
  essential,    ///< The same with known cameras, which gives their relative pose.
};

/// The enumerator's own name.
CUDASIFT_API const char* name(Model model);
/// Throws InvalidArgument, with the list of names, for any other.
CUDASIFT_API Model parse_model(std::string_view name);

/// Whether the model takes a point to a line, and not to a point.
constexpr bool is_epipolar(Model model) { return model >= Model::fundamental; }

/// What a pair of images is to a reconstruction.
enum class Verdict : std::int32_t {
  none,
  overlay,              ///< They share only something that is drawn on both, such as a date stamp.
  planar_or_panoramic,  ///< One homography explains most of what they share.
  uncalibrated,         ///< A scene with depth, from cameras that are unknown or not as given.
  calibrated,           ///< A scene with depth, from the cameras as given.
};

CUDASIFT_API const char* name(Verdict verdict);

/// A pinhole camera without distortion, in the pixels of Keypoint. All zeros means unknown.
struct CUDASIFT_API Camera {
  float fx = 0;
  float fy = 0;
  float cx = 0;
  float cy = 0;

  constexpr bool is_known() const { return fx > 0 && fy > 0; }
  /// Throws InvalidArgument unless it is unknown, or finite with focal lengths above 0.
  void validate() const;
};

/// Rows that each begin with x and y as floats, such as keypoints.
struct CUDASIFT_API PointsView {
  PointsView() = default;
  PointsView(const float* first_row, int row_count) : data(first_row), rows(row_count) {}
  PointsView(const std::vector<Keypoint>& keypoints);
  PointsView(const Features& features) : PointsView(features.keypoints) {}
  PointsView(const FeaturesView& features);
  PointsView(const DeviceFeatures& features) : PointsView(features.view()) {}
  PointsView(const PointsView& points, const Camera& seen_by) : PointsView(points) {
    camera = seen_by;
  }

  const float* data = nullptr;
  int rows = 0;
  std::size_t pitch = 0;  ///< Bytes from one row to the next, a multiple of 4; 0 for packed rows.
  Memory memory = Memory::host;         ///< As in ImageView.
  const Status* status = nullptr;       ///< As in DescriptorsView.
  const std::int32_t* count = nullptr;  ///< As in DescriptorsView.
  /// A row goes on with its keypoint's size and angle. Small ones are placed best, and weigh most.
  bool has_sizes = false;
  Camera camera;
};

/// A 3x3 matrix, row by row.
using Matrix3 = std::array<double, 9>;

/// What an enqueuing call writes. With no model, the matrices and the inlier count are zero.
struct TwoViewModel {
  /// Takes (x, y, 1) in A's pixels to its point in B; the last entry is then 1, unless it has to be
  /// 0. For an epipolar model it gives the point's line in B, and has a norm of 1.
  Matrix3 b_from_a{};
  std::int32_t match_count = 0;
  std::int32_t inlier_count = 0;
  float residual = 0;  ///< The root mean square of the inliers' errors, in pixels.
  /// `overflow` where nothing could be fitted because an extraction overflowed.
  Status status = Status::complete;
  Model kind = Model::translation;
  Verdict verdict = Verdict::none;  ///< From a Verifier.

  /// For an essential model: X in A's frame is `rotation * X + translation` in B's, where the
  /// translation has a length of 1, and `essential` is `[translation]x * rotation`.
  Matrix3 essential{};
  Matrix3 rotation{};
  std::array<double, 3> translation{};
  /// From a Verifier: the homography of the largest plane, if there is one.
  Matrix3 plane{};

  constexpr bool found() const noexcept { return inlier_count > 0; }
  /// The matrix that `kind` names.
  const Matrix3& matrix() const noexcept { return kind == Model::essential ? essential : b_from_a; }
};

}  // namespace cudasift
