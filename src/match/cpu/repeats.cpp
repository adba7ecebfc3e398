#include "match/cpu/repeats.hpp"

#include <algorithm>
#include <ranges>
#include <vector>

namespace cudasift::match {

void find_unrepeated(const Search& search) {
  struct Ends {
    Position in_b;
    Position in_a;
    int index;
  };
  const Match* matches = search.queries.picks;
  std::vector<Ends> sorted;
  for (int index = 0, count = search.queries.rows.size(); index < count; ++index) {
    search.nearest[index] = {make_rank(0, matches[index].query), kNoRank};
    const Position in_b = search.queries.position(index);
    if (!std::isnan(in_b.x))
      sorted.push_back({in_b, search.trains.position(matches[index].query), index});
  }
  // In this order, the matches that may say the same as one are next to it.
  std::ranges::sort(sorted, {}, [](const Ends& ends) { return ends.in_b.x; });
  for (auto own = sorted.begin(); own != sorted.end(); ++own) {
    for (auto other = own + 1;
         other != sorted.end() && are_one_end({own->in_b.x, 0}, {other->in_b.x, 0}); ++other) {
      if (!are_one_end(own->in_b, other->in_b) || !are_one_end(own->in_a, other->in_a)) continue;
      const bool stays = is_better(matches[own->index], matches[other->index]);
      search.nearest[stays ? other->index : own->index].first = kNoRank;
    }
  }
}

}  // namespace cudasift::match
