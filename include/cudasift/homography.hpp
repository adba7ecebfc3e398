#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <cudasift/matcher.hpp>

namespace cudasift {

/// Rows that each begin with x and y as floats, such as keypoints.
struct CUDASIFT_API PointsView {
  PointsView() = default;
  PointsView(const float* first_row, int row_count) : data(first_row), rows(row_count) {}
  PointsView(const std::vector<Keypoint>& keypoints);
  PointsView(const Features& features) : PointsView(features.keypoints) {}
  PointsView(const FeaturesView& features);
  PointsView(const DeviceFeatures& features) : PointsView(features.view()) {}

  const float* data = nullptr;
  int rows = 0;
  std::size_t pitch = 0;  ///< Bytes from one row to the next, a multiple of 4; 0 for packed pairs.
  Memory memory = Memory::host;    ///< As in ImageView.
  const Status* status = nullptr;  ///< As in DescriptorsView.
};

struct CUDASIFT_API HomographyOptions {
  /// A match is an inlier if its point in A lands at most this far from its point in B. Above 0.
  float threshold = 3;
  /// Samples of four matches to try, 1 to 2^24. The CPU stops early where inliers abound.
  int hypotheses = 10'000;
  /// A model needs this many distinct inliers beyond those that chance explains; 4 to 1000.
  /// Much below the default, unrelated photographs begin to get a model.
  int min_inliers = 15;
  std::uint32_t seed = 0;

  /// Throws InvalidArgument for a value out of range.
  void validate() const;
};

/// What an enqueuing call writes. With no model, all but `match_count` and `status` is zero.
struct HomographyModel {
  /// Row by row; takes (x, y, 1) in A to B. The last entry is 1, unless it has to be 0.
  std::array<double, 9> b_from_a{};
  std::int32_t match_count = 0;
  std::int32_t inlier_count = 0;
  float residual = 0;  ///< The root mean square of the inliers' errors, in B's pixels.
  /// `overflow` where nothing could be fitted because an extraction overflowed.
  Status status = Status::complete;

  bool found() const noexcept { return inlier_count > 0; }
};

/// A result on the host.
struct Homography : HomographyModel {
  std::vector<std::uint8_t> inliers;  ///< For each match, 1 if it is an inlier of `b_from_a`.
};

/// Where an enqueuing call writes. For a GPU: device, pinned or managed memory.
struct HomographyView {
  HomographyModel* model = nullptr;
  std::uint8_t* inliers = nullptr;
  int capacity = 0;              ///< Flags in `inliers`.
  Memory memory = Memory::host;  ///< As in ImageView.
};

/// Owns the memory behind a HomographyView.
class CUDASIFT_API DeviceHomography {
 public:
  /// Has room for the flags of `capacity` matches. Starts with no model.
  DeviceHomography(int capacity, Device device, Memory memory = Memory::device);

  HomographyView view() const noexcept;
  operator HomographyView() const noexcept { return view(); }

  /// Waits for `stream`. Throws Error after an overflow.
  std::optional<Homography> download(Stream stream = nullptr) const;

 private:
  int capacity_;
  Buffer buffer_;
};

/// Fits a homography to matches by seeded RANSAC, and refines it on its inliers. A match's `query`
/// is a row of `a` and its `train` a row of `b`; one that names no row, or a point that is not
/// finite, is an outlier. One thread at a time may call an estimator.
///
/// Waiting and enqueuing calls behave as those of Extractor do.
class CUDASIFT_API HomographyEstimator {
 public:
  explicit HomographyEstimator(const HomographyOptions& options = {},
                               Device device = Device::automatic());
  HomographyEstimator(HomographyEstimator&&) noexcept;
  HomographyEstimator& operator=(HomographyEstimator&&) noexcept;
  /// Waits for this estimator's work in flight.
  ~HomographyEstimator();

  const HomographyOptions& options() const noexcept;
  Device device() const noexcept;

  /// Makes room for lists with a capacity of up to `matches`. A GPU also needs room for each view
  /// of up to `pageable_points` in pageable memory. Never shrinks. May block the device.
  void reserve(int matches, int pageable_points = 0);
  /// The same in the caller's memory, as for Matcher.
  void reserve(int matches, int pageable_points, void* workspace, std::size_t bytes);
  /// What `reserve` needs on the device.
  std::size_t workspace_bytes(int matches, int pageable_points = 0) const;

  /// Empty where the matches support no model.
  std::optional<Homography> homography(const PointsView& a, const PointsView& b,
                                       const std::vector<Match>& matches, Stream stream = nullptr);
  /// Here and below, a null `matches.count` means all `matches.capacity` rows.
  std::optional<Homography> homography(const PointsView& a, const PointsView& b,
                                       const MatchesView& matches, Stream stream = nullptr);

  /// `output.capacity` must be at least `matches.capacity`.
  void homography_async(const PointsView& a, const PointsView& b, const MatchesView& matches,
                        const HomographyView& output, Stream stream = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
