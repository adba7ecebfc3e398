#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/pair_list.hpp"
#include "match/twins.hpp"

namespace cudasift::match {

/// What stands before the rows in a list that the library owns.
struct ListHeader {
  std::int32_t count = 0;
  Status status = Status::complete;
};

/// Number `index` of the lists that lie back to back from `first`, as in a MatchListsView.
CUDASIFT_HD MatchesView nth_list(const MatchesView& first, int index) {
  return {first.matches + static_cast<std::size_t>(index) * first.capacity,
          nth_counts_field(first.count, index), first.capacity, first.memory,
          nth_counts_field(first.status, index)};
}

/// Descriptors: all rows of a table, or the train rows of a list of matches.
struct DescriptorSet {
  Rows rows;    ///< With `picks`, the capacity and the count are the list's.
  Rows points;  ///< Empty unless the search is guided or has twins.
  const Match* picks = nullptr;

  CUDASIFT_HD const Match* pick(int index) const {
    return picks != nullptr ? picks + index : nullptr;
  }
  CUDASIFT_HD int row(int index) const { return picks != nullptr ? picks[index].train : index; }
  CUDASIFT_HD const std::uint8_t* descriptor(int index) const {
    return rows.row<std::uint8_t>(row(index));
  }
  CUDASIFT_HD Position position(int index) const {
    const auto* point = points.row<float>(row(index));
    return {point[0], point[1]};
  }
};

/// The search of one pair.
struct Search {
  DescriptorSet queries;
  DescriptorSet trains;
  Nearest* nearest;  ///< The result, one a query.

  /// Passes an overflow behind either set on to `status`, unless that is null.
  CUDASIFT_HD void pass_on(Status* status) const {
    if (status != nullptr) *status = status_after(queries.rows, trains.rows);
  }
};

/// The searches that share one set of launches. Each table is the first of many.
struct Load {
  DescriptorSet a;
  DescriptorSet b;
  PairList pairs;
  const TwoViewModel* guides = nullptr;  ///< One a pair, or null.
  float threshold = 0;                   ///< Of the guides.
  bool has_twins = false;
  bool has_angles = false;  ///< Whether the points' rows go on with a size and an angle.
  /// Where set, the search runs back: from these matches' rows of B, among all of A.
  MatchesView candidates{};
  Nearest* nearest = nullptr;
  void* scratch = nullptr;  ///< `scratch_bytes` for each pair.

  CUDASIFT_HD bool runs_back() const { return candidates.count != nullptr; }
  CUDASIFT_HD bool needs_positions() const { return guides != nullptr || has_twins; }
  CUDASIFT_HD int query_capacity() const { return a.rows.capacity; }
  CUDASIFT_HD int train_capacity() const { return runs_back() ? a.rows.capacity : b.rows.capacity; }

  /// What a guided search leaves for a query, from the two nearest rows that the gate allows.
  CUDASIFT_HD Nearest conclude(const Gate& gate, const Search& search, int query,
                               const Nearest& allowed) const {
    // Between tilted views, sizes and angles change too much to go by.
    const bool is_checked = has_angles && !has_twins && !runs_back() && allowed.first != kNoRank;
    if (is_checked && !gate.agrees_with(search.queries.points.row<float>(query),
                                        search.trains.points.row<float>(row_of(allowed.first)))) {
      return {kNoRank, kNoRank};
    }
    return gate.with_unrelated_rival(allowed);
  }

  CUDASIFT_HD Search operator[](int index) const {
    const SetPair pair = pairs[index];
    const DescriptorSet of_a{nth_table(a.rows, pair.a), nth_table(a.points, pair.a)};
    DescriptorSet of_b{nth_table(b.rows, pair.b), nth_table(b.points, pair.b)};
    Nearest* results = nearest + static_cast<std::size_t>(index) * query_capacity();
    if (!runs_back()) return {of_a, of_b, results};
    const MatchesView list = nth_list(candidates, index);
    of_b.rows.capacity = list.capacity;
    of_b.rows.count = list.count;
    of_b.picks = list.matches;
    return {of_b, of_a, results};
  }
};

/// The steps of matching on one device, each for all pairs of a load. A GPU enqueues them, and must
/// be current.
class Searcher {
 public:
  virtual ~Searcher() = default;

  /// Never falls as an argument rises.
  virtual std::size_t scratch_bytes(int queries, int trains) const = 0;

  /// What it leaves in `nearest` is for the next step to read, and no other.
  virtual void find_nearest(const Load& load, Stream stream) = 0;

  /// The same for `select` with this filter, so any neighbours will do that give the same matches.
  virtual void find_matches(const Load& load, const Filter& /*filter*/, Stream stream) {
    find_nearest(load, stream);
  }

  /// The same where the load has twins. The second neighbour then only says whether a row that is
  /// no twin of the first fails the filter's ratio test.
  virtual void find_past_twins(const Load& load, const Filter& filter, Stream stream) = 0;
  /// For a load that runs back: each candidate finds its own query, unless a better one says the
  /// same.
  virtual void find_unrepeated(const Load& load, Stream stream) = 0;

  // One of these two follows each of those.

  /// Lists each pair's accepted matches in the order of its queries. `output` is the first list.
  virtual void select(const Load& load, const Filter& filter, const MatchesView& output,
                      Stream stream) = 0;
  /// For a lone pair. `count` may be null.
  virtual void report(const Load& load, const NeighboursView& output, std::int32_t* count,
                      Stream stream) = 0;
};

std::unique_ptr<Searcher> make_cpu_searcher(int threads);
std::unique_ptr<Searcher> make_cuda_searcher(int device);

}  // namespace cudasift::match
