#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "core/rows.hpp"
#include "match/nearest.hpp"

namespace cudasift::match {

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
};

/// The steps of matching on one device. A GPU enqueues them, and must be current.
class Backend {
 public:
  virtual ~Backend() = default;

  /// Never falls as an argument rises.
  virtual std::size_t scratch_bytes(int queries, int trains) const = 0;

  virtual void find_nearest(const Search& search, Stream stream) = 0;

  // One of these two follows each `find_nearest`.

  /// Lists the accepted matches in the order of the search's queries.
  virtual void select(const Search& search, const Filter& filter, const MatchesView& output,
                      Stream stream) = 0;
  /// `count` may be null.
  virtual void report(const Search& search, Neighbours* neighbours, std::int32_t* count,
                      Stream stream) = 0;
};

std::unique_ptr<Backend> make_cpu_backend(int threads);
std::unique_ptr<Backend> make_cuda_backend(int device);

}  // namespace cudasift::match
