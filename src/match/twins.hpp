#pragma once

// Tilted views find one spot several times. Such twins have like descriptors, so they would fail
// each other in the ratio test (Mishkin et al. 2015), and give one spot many votes in a fit.

#include "match/guide.hpp"

namespace cudasift::match {

CUDASIFT_HD bool is_within(Position a, Position b, float reach) {
  // A square needs no products, so every device rounds alike.
  return fabsf(a.x - b.x) <= reach && fabsf(a.y - b.y) <= reach;
}

/// Whether two rows of one set are too near to be rivals.
CUDASIFT_HD bool are_twins(Position a, Position b) { return is_within(a, b, 8); }

/// Whether two matches with such ends on both sides say the same thing.
CUDASIFT_HD bool are_one_end(Position a, Position b) { return is_within(a, b, 3); }

/// Of the matches that say the same thing, the one that is kept.
CUDASIFT_HD bool is_better(const Match& a, const Match& b) {
  return a.distance < b.distance || (a.distance == b.distance && a.query < b.query);
}

/// The second neighbour of a query whose own was a twin, until a rival turns up. It is beyond any
/// row.
inline constexpr Rank kNoRivalYet = Rank{INT32_MAX} << 32;

/// No row further away than this, squared, can fail a match in the ratio test.
CUDASIFT_HD int rival_reach(Rank first, float ratio) {
  constexpr float kFurthest = 255.F * 255 * kDescriptorBytes;
  const float distance = distance_of(first) / ratio + 1;
  return static_cast<int>(fminf(distance * distance, kFurthest));
}

/// A search back has found its `candidate`'s own query if it has found a twin of that. A forward
/// search has no candidate.
template <class PositionOf>
CUDASIFT_HD Rank counting_twin_as(const Match* candidate, Rank first,
                                  const PositionOf& position_of) {
  if (candidate == nullptr || first == kNoRank ||
      !are_twins(position_of(row_of(first)), position_of(candidate->query))) {
    return first;
  }
  return make_rank(static_cast<int>(first >> 32), candidate->query);
}

/// What the two nearest rows say, with kNoRivalYet for a second that is a twin of the first.
template <class PositionOf>
CUDASIFT_HD Nearest without_twin(const Nearest& nearest, const PositionOf& position_of) {
  const bool is_twin = nearest.second != kNoRank && are_twins(position_of(row_of(nearest.first)),
                                                              position_of(row_of(nearest.second)));
  return {nearest.first, is_twin ? kNoRivalYet : nearest.second};
}

/// A guided query's nearest row and its rival. `sweep(test)` gives the two nearest rows that pass
/// `test(query, train)`.
template <class Allows, class Sweep, class PositionOf>
CUDASIFT_HD Nearest sweep_past_twins(bool has_twins, const Match* candidate, const Allows& allows,
                                     const Sweep& sweep, const PositionOf& position_of) {
  if (!has_twins) return sweep(allows);
  Nearest nearest = without_twin(sweep(allows), position_of);
  if (nearest.second == kNoRivalYet) {
    const Position spot = position_of(row_of(nearest.first));
    nearest.second = sweep([=](Position query, Position train) {
                       return allows(query, train) && !are_twins(spot, train);
                     }).first;
  }
  return {counting_twin_as(candidate, nearest.first, position_of), nearest.second};
}

}  // namespace cudasift::match
