// Compares short outlines of the descriptors, in 16 bits. That takes an eighth of the instructions,
// and shows that nearly every train row is too far from a query to change its fate. Only the rest
// have their distance measured.
//
// A score is half the squared distance of two outlines, rounded up. One that overflows wraps round,
// which only makes its row look nearer.

#include "match/cpu/screen.hpp"

#include <algorithm>
#include <bit>
#include <memory>
#include <ranges>

#include "match/cpu/products.hpp"
#include "match/cpu/projection.hpp"
#include "match/cpu/short_products.hpp"

namespace cudasift::match {
namespace {

using Score = std::uint16_t;
constexpr Score kRuledOut = UINT16_MAX;

template <class Products>
class Screen {
 public:
  Screen(const Search& search, const Filter& filter, void* scratch,
         cpu::InstructionSet instructions)
      : search_(search),
        filter_(filter),
        trains_(search.trains.rows.size()),
        blocks_(ceil_div(trains_, kBlockRows)),
        project_(search.trains, instructions),
        panels_(static_cast<Panel*>(scratch)) {}

  std::vector<int> run(cpu::ThreadPool& pool) const {
    constexpr int kTaskQueries = 128;
    pool.for_each(blocks_, [&](int block, int /*worker*/) { Products::run([&] { pack(block); }); });
    const int queries = search_.queries.rows.size();
    std::vector<std::vector<int>> left(ceil_div(queries, kTaskQueries));
    pool.for_each(static_cast<int>(left.size()), [&](int task, int /*worker*/) {
      const int first = task * kTaskQueries;
      Products::run([&] { left[task] = settle(first, std::min(first + kTaskQueries, queries)); });
    });
    return {std::from_range, std::views::join(left)};
  }

 private:
  using Scores = Products::Scores;
  static constexpr int kWidth = sizeof(Scores) / sizeof(Score);
  static constexpr int kWords = Projection::kAxes / 2;
  static constexpr int kQueries = Products::kQueries;
  static constexpr int kBlockPanels = 16;
  static constexpr int kBlockRows = kBlockPanels * kWidth;
  // The CPU multiplies unsigned bytes only by signed ones, so a query's numbers are raised by this.
  static constexpr int kShift = Projection::kMost;

  /// kWidth train rows, with two numbers of one row in each slot.
  struct Panel {
    Scores words[kWords];
    Scores offsets;
  };

  struct Query {
    std::uint32_t words[kWords];  // Each holds its two numbers twice, which is quicker to spread.
    Score offset;
  };

  /// One query's scores of kBlockRows.
  struct Block {
    void find_lowest() {
      lowest = scores[0];
      for (const Scores& each : scores) lowest = lowest < each ? lowest : each;
    }

    Scores scores[kBlockPanels];
    Scores lowest;  // Of each slot.
  };
  using Sheet = std::unique_ptr<Block[]>;

  static int half_norm(const Projection::Outline& outline) {
    int sum = 1;
    for (const std::int8_t number : outline) sum += number * number;
    return sum / 2;
  }

  static Score word_of(int low, int high) { return (low & 0xFF) | (high & 0xFF) << 8; }

  // The last row also fills the last block.
  void pack(int block) const {
    for (int row = block * kBlockRows; row < (block + 1) * kBlockRows; ++row) {
      const auto outline = project_(search_.trains.descriptor(std::min(row, trains_ - 1)));
      Panel& panel = panels_[row / kWidth];
      for (int word = 0; word < kWords; ++word)
        panel.words[word][row % kWidth] = word_of(-outline[2 * word], -outline[2 * word + 1]);
      panel.offsets[row % kWidth] =
          half_norm(outline) + kShift * std::ranges::fold_left(outline, 0, std::plus());
    }
  }

  Query make_query(int row) const {
    const auto outline = project_(search_.queries.descriptor(row));
    Query query{{}, static_cast<Score>(half_norm(outline))};
    for (int word = 0; word < kWords; ++word)
      query.words[word] =
          0x10001U * word_of(outline[2 * word] + kShift, outline[2 * word + 1] + kShift);
    return query;
  }

  void score(const Query* queries, const Sheet* sheets) const {
    for (int block = 0; block < blocks_; ++block) {
      const Panel* panels = panels_ + block * kBlockPanels;
      for (int panel = 0; panel < kBlockPanels; panel += 2) {
        Scores sums[kQueries][2];
#pragma GCC unroll 16
        for (int i = 0; i < 2 * kQueries; ++i)
          sums[i / 2][i % 2] = panels[panel + i % 2].offsets + queries[i / 2].offset;
#pragma GCC unroll 1
        for (int word = 0; word < kWords; ++word) {
#pragma GCC unroll 16
          for (int i = 0; i < 2 * kQueries; ++i) {
            Products::accumulate(sums[i / 2][i % 2], queries[i / 2].words[word],
                                 panels[panel + i % 2].words[word]);
          }
        }
#pragma GCC unroll 16
        for (int i = 0; i < 2 * kQueries; ++i)
          sheets[i / 2][block].scores[panel + i % 2] = sums[i / 2][i % 2];
      }
      for (int q = 0; q < kQueries; ++q) sheets[q][block].find_lowest();
    }
  }

  /// Measures each row with a score up to `limit` once, and lowers that as the rows allow. Returns
  /// false if `budget` runs out.
  bool measure(int query, const Sheet& sheet, Score& limit, Nearest& nearest, int& budget) const {
    const std::uint8_t* descriptor = search_.queries.descriptor(query);
    for (int index = 0; index < blocks_; ++index) {
      Block& block = sheet[index];
      if (Products::at_most(block.lowest, limit) == 0) continue;
      for (int panel = 0; panel < kBlockPanels; ++panel) {
        for (auto slots = Products::at_most(block.scores[panel], limit); slots != 0;
             slots &= slots - 1) {
          const int slot = std::countr_zero(slots);
          const int row = index * kBlockRows + panel * kWidth + slot;
          if (row >= trains_) break;
          if (--budget < 0) return false;
          block.scores[panel][slot] = kRuledOut;
          const Rank rank =
              make_rank(squared_distance(descriptor, search_.trains.descriptor(row)), row);
          if (rank > nearest.second) continue;
          nearest.add(rank);
          limit = std::min(limit, needed_limit(nearest));
        }
      }
    }
    return true;
  }

  /// The score that lets in a few rows to start from.
  Score first_limit(const Sheet& sheet) const {
    Scores lowest = sheet[0].lowest;
    for (int block = 1; block < blocks_; ++block)
      lowest = lowest < sheet[block].lowest ? lowest : sheet[block].lowest;
    SmallestTwo<Score> two{kRuledOut, kRuledOut};
    for (int slot = 0; slot < kWidth; ++slot) two.add(lowest[slot]);
    return two.second;
  }

  /// No row with a higher score can change what the filter says. A match falls to a row that fails
  /// it in the ratio test, and a query with no match needs one that passes against its nearest.
  Score needed_limit(const Nearest& nearest) const {
    if (nearest.second == kNoRank) return kRuledOut;
    const float distance = distance_of(nearest.first);
    const bool is_match = filter_.is_distinctive(nearest);
    const float apart =
        Projection::furthest(is_match ? distance / filter_.ratio : distance * filter_.ratio);
    return static_cast<Score>(std::min<float>(apart * apart / 2 + 1, kRuledOut));
  }

  bool decide(int query, const Sheet& sheet) const {
    // A full search gets through about this many rows while one is measured on its own.
    constexpr int kRowsPerMeasurement = 32;
    int budget = trains_ / kRowsPerMeasurement;
    Nearest nearest{kNoRank, kNoRank};
    for (Score limit = first_limit(sheet);; limit = needed_limit(nearest)) {
      if (limit == kRuledOut || !measure(query, sheet, limit, nearest, budget)) return false;
      if (limit >= needed_limit(nearest)) break;
    }
    search_.nearest[query] = nearest;
    return true;
  }

  /// Returns the queries that it has not decided. Where outlines tell little, it soon gives up.
  std::vector<int> settle(int begin, int end) const {
    Sheet sheets[kQueries];
    for (Sheet& sheet : sheets) sheet = std::make_unique_for_overwrite<Block[]>(blocks_);
    std::vector<int> left;
    int first = begin;
    for (; first < end && std::ssize(left) <= (first - begin) * 3 / 4; first += kQueries) {
      Query queries[kQueries];
      for (int q = 0; q < kQueries; ++q) queries[q] = make_query(std::min(first + q, end - 1));
      score(queries, sheets);
      for (int query = first; query < std::min(first + kQueries, end); ++query) {
        if (!decide(query, sheets[query - first])) left.push_back(query);
      }
    }
    left.append_range(std::views::iota(std::min(first, end), end));
    return left;
  }

  const Search& search_;
  const Filter filter_;
  const int trains_;
  const int blocks_;
  const Projection project_;
  Panel* const panels_;
};

}  // namespace

std::vector<int> screen(const Search& search, [[maybe_unused]] const Filter& filter,
                        [[maybe_unused]] int least_side, [[maybe_unused]] void* scratch,
                        [[maybe_unused]] cpu::ThreadPool& pool) {
  const int queries = search.queries.rows.size();
#ifdef __x86_64__
  constexpr int kMostTrains = 1 << 17;  // The scores of more would not stay in the cache.
  const int trains = search.trains.rows.size();
  if (queries >= least_side / 4 && trains >= least_side && trains <= kMostTrains &&
      std::int64_t{queries} * trains >= std::int64_t{least_side} * least_side) {
    const cpu::InstructionSet set = cpu::instruction_set();
    if (set == cpu::InstructionSet::avx512)
      return Screen<Avx512Scores>(search, filter, scratch, set).run(pool);
    if (set == cpu::InstructionSet::avx2)
      return Screen<Avx2Scores>(search, filter, scratch, set).run(pool);
  }
#endif
  return {std::from_range, std::views::iota(0, queries)};
}

}  // namespace cudasift::match
