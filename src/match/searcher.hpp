#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/rows.hpp"
#include "match/nearest.hpp"

namespace cudasift::match {

/// What stands before the rows in a list that the library owns.
struct ListHeader {
  std::int32_t count = 0;
  Status status = Status::complete;
};

/// Descriptors: all rows of a table, or the train rows of a list of matches.
struct DescriptorSet {
  Rows rows;  ///< With `picks`, the capacity and the count are the list's.
  const Match* picks = nullptr;

  CUDASIFT_HD const std::uint8_t* descriptor(int index) const {
    return rows.row<std::uint8_t>(picks != nullptr ? picks[index].train : index);
  }
};

struct Search {
  DescriptorSet queries;
  DescriptorSet trains;
  Nearest* nearest;  ///< The result, one a query.
  void* scratch;     ///< `scratch_bytes` for the capacities of the two sets.

  /// Passes an overflow behind either set on to `status`, unless that is null.
  CUDASIFT_HD void pass_on(Status* status) const {
    if (status != nullptr) *status = status_after(queries.rows, trains.rows);
  }
};

/// The steps of matching on one device. A GPU enqueues them, and must be current.
class Searcher {
 public:
  virtual ~Searcher() = default;

  /// Never falls as an argument rises.
  virtual std::size_t scratch_bytes(int queries, int trains) const = 0;

  virtual void find_nearest(const Search& search, Stream stream) = 0;

  // One of these two follows each `find_nearest`.

  /// Lists the accepted matches in the order of the search's queries.
  virtual void select(const Search& search, const Filter& filter, const MatchesView& output,
                      Stream stream) = 0;
  /// `count` may be null.
  virtual void report(const Search& search, const NeighboursView& output, std::int32_t* count,
                      Stream stream) = 0;
};

std::unique_ptr<Searcher> make_cpu_searcher(int threads);
std::unique_ptr<Searcher> make_cuda_searcher(int device);

}  // namespace cudasift::match
