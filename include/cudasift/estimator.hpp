#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include <cudasift/matcher.hpp>
#include <cudasift/pairs.hpp>
#include <cudasift/two_view.hpp>

namespace cudasift {

struct CUDASIFT_API FitOptions {
  /// An inlier's largest error in pixels, above 0: the distance in B or, for an epipolar model,
  /// how far the two points must move to agree (Sampson's distance).
  float threshold = 3;
  /// The most samples to try, 1 to 2^24. Fewer are tried where inliers abound.
  int hypotheses = 10'000;
  /// A model needs this many distinct inliers beyond those that chance explains; 4 to 1000.
  /// Much below the default, unrelated photographs begin to get a model.
  int min_inliers = 15;
  std::uint32_t seed = 0;

  /// Throws InvalidArgument for a value out of range.
  void validate() const;
};

/// A result on the host.
struct Fit : TwoViewModel {
  std::vector<std::uint8_t> inliers;  ///< For each match, 1 if it is an inlier of this model.
};

/// Where an enqueuing call writes. For a GPU: device, pinned or managed memory.
struct FitView {
  TwoViewModel* model = nullptr;
  std::uint8_t* inliers = nullptr;
  int capacity = 0;              ///< Flags in `inliers` for each pair.
  Memory memory = Memory::host;  ///< As in ImageView.
  int size = 1;                  ///< Pairs. Their models lie back to back, as do their flags.
};

/// Owns the memory behind a FitView of many pairs.
class CUDASIFT_API DeviceFits {
 public:
  /// Has room for the flags of `capacity` matches in each of `size` pairs. Starts with no models.
  DeviceFits(int size, int capacity, Device device, Memory memory = Memory::device);

  FitView view() const noexcept;
  operator FitView() const noexcept { return view(); }

  /// Waits for `stream`, and gives one for each pair, found or not. Throws Error after an overflow.
  std::vector<Fit> download(Stream stream = nullptr) const;

 private:
  int size_;
  int capacity_;
  Buffer buffer_;
};

/// The same for one pair.
class CUDASIFT_API DeviceFit {
 public:
  DeviceFit(int capacity, Device device, Memory memory = Memory::device)
      : fits_(1, capacity, device, memory) {}

  FitView view() const noexcept { return fits_; }
  operator FitView() const noexcept { return fits_; }

  /// Empty where there is no model.
  std::optional<Fit> download(Stream stream = nullptr) const;

 private:
  DeviceFits fits_;
};

/// Fits one kind of model to matches by seeded RANSAC, and refines it on its inliers. A match's
/// `query` is a row of `a` and its `train` a row of `b`; one that names no row, or a point that is
/// not finite, is an outlier. One thread at a time may call an estimator.
///
/// Waiting and enqueuing calls behave as those of Extractor do.
class CUDASIFT_API Estimator {
 public:
  explicit Estimator(Model model, const FitOptions& options = {},
                     Device device = Device::automatic());
  Estimator(Estimator&&) noexcept;
  Estimator& operator=(Estimator&&) noexcept;
  /// Waits for this estimator's work in flight.
  ~Estimator();

  const FitOptions& options() const noexcept;
  Device device() const noexcept;

  /// Makes room for lists with a capacity of up to `matches`, and for working on `pairs` of them at
  /// once. A GPU also needs room for each view of up to `pageable_points` in pageable memory. Never
  /// shrinks. May block the device.
  void reserve(int matches, int pageable_points = 0, int pairs = 1);
  /// The same in the caller's memory, as for Matcher.
  void reserve(int matches, int pageable_points, void* workspace, std::size_t bytes);
  /// What `reserve` needs on the device.
  std::size_t workspace_bytes(int matches, int pageable_points = 0, int pairs = 1) const;

  /// Empty where the matches support no model. An essential model needs each view's `camera`.
  std::optional<Fit> fit(const PointsView& a, const PointsView& b, const MatchesView& matches,
                         Stream stream = nullptr);
  std::optional<Fit> fit(const PointsView& a, const PointsView& b,
                         const std::vector<Match>& matches, Stream stream = nullptr) {
    return fit(a, b, view_of(matches), stream);
  }
  /// For points that are paired already, row by row.
  std::optional<Fit> fit(const PointsView& a, const PointsView& b, Stream stream = nullptr);

  /// `output.capacity` must be at least `matches.capacity`. Here and above, a null `matches.count`
  /// means all `matches.capacity` rows.
  void fit_async(const PointsView& a, const PointsView& b, const MatchesView& matches,
                 const FitView& output, Stream stream = nullptr);
  void fit_async(const PointsView& a, const PointsView& b, const FitView& output,
                 Stream stream = nullptr);
  /// Fits list i of `matches` to the two sets of pair i, which gets the bytes of its lone run. As
  /// many pairs as the reservation holds share each set of launches.
  void fit_async(const FeatureSetsView& sets, const PairsView& pairs, const MatchListsView& matches,
                 const FitView& output, Stream stream = nullptr);

 private:
  friend class Verifier;
  struct State;

  explicit Estimator(std::unique_ptr<State> state);

  // The view is only read.
  static MatchesView view_of(const std::vector<Match>& matches) {
    return {const_cast<Match*>(matches.data()), nullptr, static_cast<int>(matches.size())};
  }

  std::unique_ptr<State> state_;
};

/// Gives the verdict that a reconstruction needs on a pair. It fits a homography, a fundamental
/// matrix and, where both cameras are known, an essential one. The result is the one of them that
/// explains the pair, with `verdict` and `plane` filled in. In all else it is an Estimator.
class CUDASIFT_API Verifier : private Estimator {
 public:
  explicit Verifier(const FitOptions& options = {}, Device device = Device::automatic());

  using Estimator::device;
  using Estimator::options;
  using Estimator::reserve;
  using Estimator::workspace_bytes;

  /// With the verdict `none` or `overlay` there is no model, and `inliers` is empty.
  Fit verify(const PointsView& a, const PointsView& b, const MatchesView& matches,
             Stream stream = nullptr);
  Fit verify(const PointsView& a, const PointsView& b, const std::vector<Match>& matches,
             Stream stream = nullptr) {
    return verify(a, b, view_of(matches), stream);
  }
  Fit verify(const PointsView& a, const PointsView& b, Stream stream = nullptr);

  void verify_async(const PointsView& a, const PointsView& b, const MatchesView& matches,
                    const FitView& output, Stream stream = nullptr) {
    fit_async(a, b, matches, output, stream);
  }
  void verify_async(const PointsView& a, const PointsView& b, const FitView& output,
                    Stream stream = nullptr) {
    fit_async(a, b, output, stream);
  }
  void verify_async(const FeatureSetsView& sets, const PairsView& pairs,
                    const MatchListsView& matches, const FitView& output, Stream stream = nullptr) {
    fit_async(sets, pairs, matches, output, stream);
  }
};

}  // namespace cudasift
