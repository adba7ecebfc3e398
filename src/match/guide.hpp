#pragma once

// Which rows a guided search may pair up.

#include <cudasift/two_view.hpp>

#include "base/pair_errors.hpp"
#include "match/nearest.hpp"

namespace cudasift::match {

struct alignas(8) Position {
  float x, y;
};

/// A model in floats.
class Gate {
 public:
  CUDASIFT_HD Gate(const TwoViewModel& model, float threshold)
      : is_epipolar_(is_epipolar(model.kind)), limit_(threshold * threshold) {
    for (int i = 0; i < 9; ++i) entries_[i] = static_cast<float>(model.b_from_a[i]);
  }

  CUDASIFT_HD float operator()(int row, int column) const { return entries_[3 * row + column]; }

  /// Calls `search(allows)`, where `allows(query, train)` tests two positions. The choices are made
  /// out here, so that the search's loop has no branch.
  template <class Search>
  CUDASIFT_HD void search_with(bool queries_are_in_b, const Search& search) const {
    const auto with_error = [&](auto error) {
      const auto allows = [error, limit = limit_](Position a, Position b) {
        return error(Pair{a.x, a.y, b.x, b.y}) <= limit;
      };
      if (!queries_are_in_b) return search(allows);
      search([allows](Position b, Position a) { return allows(a, b); });
    };
    const Gate matrix = *this;
    if (is_epipolar_) {
      with_error(
          [matrix](Pair pair) { return EpipolarProduct<float>(matrix, pair).squared_error(); });
    } else {
      with_error([matrix](Pair pair) { return Transfer<float>(matrix, pair).squared_error(); });
    }
  }

  /// A gate lets few rows through. Among so few, a row may be far nearer than the next and still be
  /// nothing like the query. So the ratio test also has a rival, as near as the best of so many
  /// unrelated rows comes one time in twenty: of one or two near a point, or of several on a line.
  CUDASIFT_HD Nearest with_unrelated_rival(const Nearest& nearest) const {
    const int distance = is_epipolar_ ? 300 : 350;
    const Rank rival = make_rank(distance * distance, 0);
    return {nearest.first, nearest.second < rival ? nearest.second : rival};
  }

 private:
  float entries_[9];
  bool is_epipolar_;
  float limit_;
};

}  // namespace cudasift::match
