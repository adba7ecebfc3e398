#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include <cudasift/features.hpp>
#include <cudasift/image.hpp>
#include <cudasift/pairs.hpp>
#include <cudasift/two_view.hpp>

namespace cudasift {

/// The most descriptors in a set, points in an image, or matches in a list.
inline constexpr int kMaxRows = 1 << 24;

/// A matrix of descriptors, one a row. Neither the pointer nor the pitch needs any alignment.
struct CUDASIFT_API DescriptorsView {
  DescriptorsView() = default;
  DescriptorsView(const void* first_row, int row_count) : data(first_row), rows(row_count) {}
  DescriptorsView(const std::vector<Descriptor>& descriptors);
  DescriptorsView(const Features& features);
  DescriptorsView(const FeaturesView& features);
  DescriptorsView(const DeviceFeatures& features) : DescriptorsView(features.view()) {}

  const void* data = nullptr;
  int rows = 0;
  int width = kDescriptorBytes;  ///< Elements in a row. Any other value is refused.
  Depth depth = Depth::u8;       ///< Any other type is refused.
  std::size_t pitch = 0;         ///< Bytes from one row to the next; 0 for packed rows.
  /// How many of the rows are in use, read on the device when the work runs. Null for all.
  const std::int32_t* count = nullptr;
  Memory memory = Memory::host;  ///< As in ImageView.
  /// That of the extraction, if there was one. An overflow is passed on to the matches.
  const Status* status = nullptr;
  Recipe recipe{};
  /// Row for row, where the descriptors lie. A guide needs them, and so do twins in either set.
  PointsView points{};
};

struct Match {
  std::int32_t query = 0;  ///< The row in the first set.
  std::int32_t train = 0;  ///< The row in the second set.
  float distance = 0;      ///< L2, on the descriptors' bytes.
};

/// A query's nearest rows, the nearer first; of two equally near, the lower. Where the second set
/// has too few rows, the index is -1 and the distance is infinite.
struct Neighbours {
  std::array<std::int32_t, 2> train{};
  std::array<float, 2> distance{};
};

struct CUDASIFT_API MatchOptions {
  /// Keep a match that is nearer than `ratio` times the second neighbour, which must exist.
  /// Above 0 and at most 1; 1 turns the test off.
  float ratio = 0.8F;
  /// Keep a match only if the query is also the nearest of all queries to its train row.
  bool mutual = false;
  /// Keep a match that is at most this far; 0 or more.
  float max_distance = std::numeric_limits<float>::infinity();
  /// As `mutual`, with the ratio test in both directions, as in COLMAP.
  bool symmetric = false;

  /// Throws InvalidArgument for a value out of range.
  void validate() const;
};

/// A list of matches and its length. For a GPU to write: device, pinned or managed memory.
struct MatchesView {
  Match* matches = nullptr;
  std::int32_t* count = nullptr;
  int capacity = 0;              ///< Rows in `matches`.
  Memory memory = Memory::host;  ///< As in ImageView.
  /// `overflow` where the list is empty because an extraction overflowed. May be null.
  Status* status = nullptr;
};

/// Room for the neighbours of each query. For a GPU: device, pinned or managed memory.
struct NeighboursView {
  Neighbours* neighbours = nullptr;
  int capacity = 0;              ///< Rows in `neighbours`.
  Memory memory = Memory::host;  ///< As in ImageView.
  Status* status = nullptr;      ///< As in MatchesView.
};

/// Owns the memory behind a MatchesView.
class CUDASIFT_API DeviceMatches {
 public:
  /// Starts with no matches.
  DeviceMatches(int capacity, Device device, Memory memory = Memory::device);

  MatchesView view() const noexcept;
  operator MatchesView() const noexcept { return view(); }

  /// Waits for `stream` and copies the rows written. Throws Error after an overflow.
  std::vector<Match> download(Stream stream = nullptr) const;
  /// Replaces the contents, after the work on `stream`, and waits for that stream.
  void upload(const std::vector<Match>& matches, Stream stream = nullptr);

 private:
  int capacity_;
  Buffer buffer_;
};

/// The matches of many pairs, back to back: list i begins at row `i * capacity`. For a GPU: device,
/// pinned or managed memory.
struct CUDASIFT_API MatchListsView {
  Match* matches = nullptr;
  FeatureCounts* counts = nullptr;  ///< One a list, of which `found` is not used.
  int capacity = 0;                 ///< Rows in each list.
  int size = 0;                     ///< Lists.
  Memory memory = Memory::host;     ///< As in ImageView.

  /// Throws InvalidArgument for no such list.
  MatchesView operator[](int list) const;
};

/// Owns the memory behind a MatchListsView.
class CUDASIFT_API DeviceMatchLists {
 public:
  /// Starts with no matches.
  DeviceMatchLists(int size, int capacity, Device device, Memory memory = Memory::device);

  MatchListsView view() const noexcept;
  operator MatchListsView() const noexcept { return view(); }

  /// Waits for `stream` and copies the rows written. Throws Error after an overflow.
  std::vector<std::vector<Match>> download(Stream stream = nullptr) const;
  /// Replaces one list, after the work on `stream`, and waits for that stream.
  void upload(int list, const std::vector<Match>& matches, Stream stream = nullptr);

 private:
  std::size_t offset_of(int list) const noexcept;

  int size_;
  int capacity_;
  Buffer buffer_;
};

/// Confines each query to the train rows whose positions agree with a model. Look-alikes elsewhere
/// in the image then no longer fail it in the ratio test.
struct Guide {
  /// In any memory, so it may be one that an estimator has yet to write. For many pairs, one a
  /// pair. Where there is no model, there are no matches.
  const TwoViewModel* model = nullptr;
  float threshold = 3;           ///< As in FitOptions.
  Memory memory = Memory::host;  ///< As in ImageView.
};

/// Finds the two nearest neighbours of each query by exact L2 distance. Results are in the order of
/// the queries, and are the same bytes on every device. One thread at a time may call a matcher.
///
/// Where a set's recipe has twins, the tests go by spots and not by rows: docs/matching.md.
///
/// Waiting and enqueuing calls behave as those of Extractor do.
class CUDASIFT_API Matcher {
 public:
  explicit Matcher(const MatchOptions& options = {}, Device device = Device::automatic());
  Matcher(Matcher&&) noexcept;
  Matcher& operator=(Matcher&&) noexcept;
  /// Waits for this matcher's work in flight.
  ~Matcher();

  const MatchOptions& options() const noexcept;
  Device device() const noexcept;

  /// Makes room for views with up to these `rows`, and for working on `pairs` of them at once.
  /// Never shrinks. May block the device.
  void reserve(int query_rows, int train_rows, int pairs = 1);
  /// The same in the caller's memory, which replaces any earlier workspace: `workspace_bytes` on
  /// this device, aligned to 256. A waiting call that needs more takes memory of its own.
  void reserve(int query_rows, int train_rows, void* workspace, std::size_t bytes);
  /// What `reserve` needs on the device.
  std::size_t workspace_bytes(int query_rows, int train_rows, int pairs = 1) const;

  /// The matches that pass the options' tests.
  std::vector<Match> match(const DescriptorsView& query, const DescriptorsView& train,
                           Stream stream = nullptr);
  /// The same among the rows that the guide allows. Devices may differ on a row at its very edge.
  std::vector<Match> match(const DescriptorsView& query, const DescriptorsView& train,
                           const Guide& guide, Stream stream = nullptr);
  /// One row a query, unfiltered.
  std::vector<Neighbours> neighbours(const DescriptorsView& query, const DescriptorsView& train,
                                     Stream stream = nullptr);

  /// `output.capacity` must be at least `query.rows`, so that no match can be lost.
  void match_async(const DescriptorsView& query, const DescriptorsView& train,
                   const MatchesView& output, Stream stream = nullptr);
  void match_async(const DescriptorsView& query, const DescriptorsView& train, const Guide& guide,
                   const MatchesView& output, Stream stream = nullptr);
  /// List i of `output` gets the bytes of a lone call on pair i. As many pairs as the reservation
  /// holds share each set of launches.
  void match_async(const FeatureSetsView& sets, const PairsView& pairs,
                   const MatchListsView& output, Stream stream = nullptr);
  void match_async(const FeatureSetsView& sets, const PairsView& pairs, const Guide& guide,
                   const MatchListsView& output, Stream stream = nullptr);
  /// Writes one row for each query in use. `output.capacity` must be at least `query.rows`.
  void neighbours_async(const DescriptorsView& query, const DescriptorsView& train,
                        const NeighboursView& output, Stream stream = nullptr);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace cudasift
