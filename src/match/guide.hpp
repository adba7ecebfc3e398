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

  /// A look-alike on the right line is seldom turned and scaled as the line is. Each row is x, y,
  /// size and angle; two angles of 0 mean that they are not known.
  CUDASIFT_HD bool agrees_with(const float* a, const float* b) const {
    // Enough for a surface that one view sees 2.5 times as slanted as the other.
    constexpr float kMostDegrees = 35;
    constexpr float kMostGrowth = 1.6F;
    if (!is_epipolar_ || (a[3] == 0 && b[3] == 0)) return true;
    // The model takes one line's normal to the other's, and tells how the lines' spacing grows.
    const EpipolarProduct<float> normals(*this, Pair{a[0], a[1], b[0], b[1]});
    const float turn = direction<360>(normals.by_bx, normals.by_by) -
                       direction<360>(-normals.by_ax, -normals.by_ay);
    const float turns_off = (b[3] - a[3] - turn) / 360;
    const float in_a = a[2] * hypotf(normals.by_ax, normals.by_ay);
    const float in_b = b[2] * hypotf(normals.by_bx, normals.by_by);
    return fabsf(turns_off - rintf(turns_off)) * 360 <= kMostDegrees &&
           in_a <= kMostGrowth * in_b && in_b <= kMostGrowth * in_a;
  }

 private:
  float entries_[9];
  bool is_epipolar_;
  float limit_;
};

}  // namespace cudasift::match
