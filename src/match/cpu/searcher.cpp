// Matching on the CPU: |q - t|^2 = (|q|^2 - 256 sum(q)) + (|t|^2 - 2 q.(t - 128)). The train rows
// are shifted because the CPU multiplies unsigned bytes only by signed ones.

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>
#include <ranges>
#include <span>
#include <vector>

#include "match/cpu/guided.hpp"
#include "match/cpu/products.hpp"
#include "match/cpu/repeats.hpp"
#include "match/cpu/screen.hpp"
#include "match/searcher.hpp"
#include "runtime/thread_pool.hpp"
#include "runtime/vectorise.hpp"

namespace cudasift::match {
namespace {

constexpr int kTrainShift = 128;

// A key's high bits are the second bracket above, which is below 2^24. Its low bits are the panel's
// place in its span, so one integer minimum finds both distance and row.
constexpr int kPanelBits = 7;
constexpr int kSpanPanels = 1 << kPanelBits;
constexpr int kPaddingNorm = INT_MAX >> kPanelBits;

// A task's queries share each span while it is in the cache.
constexpr int kMaxTaskQueries = 128;

template <class Products>
class CpuSearcher final : public Searcher {
 public:
  explicit CpuSearcher(int threads) : pool_(threads) {}

  std::size_t scratch_bytes(int /*queries*/, int trains) const override {
    return panel_count(trains) * sizeof(Panel);
  }

  void find_nearest(const Load& load, Stream /*stream*/) override {
    for (int pair = 0; pair < load.pairs.size; ++pair) {
      if (load.guides != nullptr) {
        search_guided(load, pair, pool_);
      } else {
        search_pair(load[pair], static_cast<Panel*>(load.scratch));
      }
    }
  }

  void find_matches(const Load& load, const Filter& filter, Stream stream) override {
    if (load.guides != nullptr) return find_nearest(load, stream);
    for (int pair = 0; pair < load.pairs.size; ++pair) {
      const std::vector<int> left =
          screen(load[pair], filter, Products::kLeastToScreen, load.scratch, pool_);
      search_fully(load[pair], left, static_cast<Panel*>(load.scratch));
    }
  }

  void find_past_twins(const Load& load, const Filter& filter, Stream stream) override {
    if (load.guides != nullptr) return find_nearest(load, stream);
    for (int pair = 0; pair < load.pairs.size; ++pair) {
      search_pair(load[pair], static_cast<Panel*>(load.scratch));
      search_rivals(load[pair], filter, static_cast<Panel*>(load.scratch));
    }
  }

  void find_unrepeated(const Load& load, Stream /*stream*/) override {
    for (int pair = 0; pair < load.pairs.size; ++pair) match::find_unrepeated(load[pair]);
  }

  void select(const Load& load, const Filter& filter, const MatchesView& lists,
              Stream /*stream*/) override {
    for (int pair = 0; pair < load.pairs.size; ++pair) {
      const Search search = load[pair];
      const MatchesView output = nth_list(lists, pair);
      int count = 0;
      for (int i = 0, queries = search.queries.rows.size(); i < queries; ++i) {
        if (Match match; filter.accepts(search.queries.picks, i, search.nearest[i], match)) {
          output.matches[count++] = match;
        }
      }
      *output.count = count;
      search.pass_on(output.status);
    }
  }

  void report(const Load& load, const NeighboursView& output, std::int32_t* count,
              Stream /*stream*/) override {
    const Search search = load[0];
    const int queries = search.queries.rows.size();
    for (int i = 0; i < queries; ++i) output.neighbours[i] = to_neighbours(search.nearest[i]);
    if (count != nullptr) *count = queries;
    search.pass_on(output.status);
  }

 private:
  using Word = Products::Word;
  using Vector = Products::Vector;
  using Integers = Products::Integers;
  using Keys = SmallestTwo<Integers>;
  static constexpr int kWidth = Products::kWidth;
  static constexpr int kQueries = Products::kQueries;
  static constexpr int kWords = kDescriptorBytes * sizeof(typename Products::Train) / sizeof(Word);
  using Words = std::array<Word, kWords>;

  /// kWidth train rows, one a slot.
  struct Panel {
    Vector words[kWords];
    Integers norms;
  };

  struct Query {
    Words words;
    int offset;  // The first bracket of the equation at the top.
  };

  /// Even, since panels are compared two at a time.
  static int panel_count(int trains) { return 2 * ceil_div(trains, 2 * kWidth); }

  template <class Element>
  static Words to_words(const std::uint8_t* descriptor, int shift) {
    std::array<Element, kDescriptorBytes> elements;
    for (int i = 0; i < kDescriptorBytes; ++i) {
      elements[i] = static_cast<Element>(descriptor[i] - shift);
    }
    Words words;
    std::memcpy(words.data(), elements.data(), sizeof words);
    return words;
  }

  /// The sum of x (x - shift) over the bytes.
  static int shifted_norm(const std::uint8_t* descriptor, int shift) {
    int sum = 0;
    for (int i = 0; i < kDescriptorBytes; ++i) sum += descriptor[i] * (descriptor[i] - shift);
    return sum;
  }

  static void pack(const DescriptorSet& set, int first_row, int rows, Panel& panel) {
    for (int slot = 0; slot < kWidth; ++slot) {
      Words words{};
      panel.norms[slot] = kPaddingNorm;
      if (first_row + slot < rows) {
        const std::uint8_t* descriptor = set.descriptor(first_row + slot);
        words = to_words<typename Products::Train>(descriptor, kTrainShift);
        panel.norms[slot] = shifted_norm(descriptor, 0);
      }
      for (int word = 0; word < kWords; ++word) panel.words[word][slot] = words[word];
    }
  }

  /// The two smallest keys in each slot of a span, for kQueries queries.
  static void search_span(const Query* queries, const Panel* span, int panels, Keys* keys) {
    for (int q = 0; q < kQueries; ++q) keys[q] = {Integers{} + INT_MAX, Integers{} + INT_MAX};
    for (int panel = 0; panel < panels; panel += 2) {
      Vector sums[kQueries][2] = {};
      for (int word = 0; word < kWords; ++word) {
#pragma GCC unroll 16
        for (int i = 0; i < 2 * kQueries; ++i) {
          Products::accumulate(sums[i / 2][i % 2], queries[i / 2].words[word],
                               span[panel + i % 2].words[word]);
        }
      }
#pragma GCC unroll 16
      for (int i = 0; i < 2 * kQueries; ++i) {
        const Integers products = __builtin_convertvector(sums[i / 2][i % 2], Integers);
        const int place = panel + i % 2;
        keys[i / 2].add((span[place].norms - 2 * products) * kSpanPanels + place);
      }
    }
  }

  static void merge(const Keys& keys, int offset, int first_panel, Nearest& nearest) {
    for (int slot = 0; slot < kWidth; ++slot) {
      for (const int key : {keys.first[slot], keys.second[slot]}) {
        if (key >> kPanelBits == kPaddingNorm) break;
        const int row = (first_panel + (key & (kSpanPanels - 1))) * kWidth + slot;
        const Rank rank = make_rank((key >> kPanelBits) + offset, row);
        if (rank > nearest.second) break;
        nearest.add(rank);
      }
    }
  }

  /// Calls `take(row, keys, offset, first_panel)` for each of the query `rows` and each span.
  template <class Take>
  static void search_rows(const Search& search, std::span<const int> rows, const Panel* panels,
                          Take take) {
    std::array<Query, kMaxTaskQueries> queries;
    const int size = static_cast<int>(rows.size());
    for (int q = 0; q < round_up(size, kQueries); ++q) {
      const std::uint8_t* descriptor = search.queries.descriptor(rows[std::min(q, size - 1)]);
      queries[q] = {to_words<typename Products::Query>(descriptor, 0),
                    shifted_norm(descriptor, 2 * kTrainShift)};
    }
    const int count = panel_count(search.trains.rows.size());
    for (int first = 0; first < count; first += kSpanPanels) {
      for (int group = 0; group < size; group += kQueries) {
        Keys keys[kQueries];
        search_span(&queries[group], panels + first, std::min(kSpanPanels, count - first), keys);
        for (int q = group; q < std::min(size, group + kQueries); ++q)
          take(rows[q], keys[q - group], queries[q].offset, first);
      }
    }
  }

  /// The same on all threads.
  template <class Take>
  void share_rows(const Search& search, std::span<const int> rows, const Panel* panels,
                  const Take& take) {
    const int queries = static_cast<int>(rows.size());
    if (queries == 0) return;
    const int share = round_up(ceil_div(queries, 4 * pool_.threads()), kQueries);
    const int task_queries = std::min(share, kMaxTaskQueries);
    pool_.for_each(ceil_div(queries, task_queries), [&](int task, int /*worker*/) {
      const auto own =
          rows | std::views::drop(task * task_queries) | std::views::take(task_queries);
      Products::run([&] { search_rows(search, own, panels, take); });
    });
  }

  /// Looks through one span for a row that is no twin of the query's nearest, and fails it.
  static void find_rival(const Search& search, const Filter& filter, int query, const Keys& keys,
                         int offset, int first_panel) {
    Nearest& nearest = search.nearest[query];
    const Position spot = search.trains.position(row_of(nearest.first));
    const auto is_close = [&](int squared) {
      return !filter.is_distinctive({nearest.first, make_rank(squared, 0)});
    };
    const auto has_close_row = [&](int key) {
      return key >> kPanelBits != kPaddingNorm && is_close((key >> kPanelBits) + offset);
    };
    const auto is_stranger = [&](int row) { return !are_twins(spot, search.trains.position(row)); };
    const int end = std::min(search.trains.rows.size(), (first_panel + kSpanPanels) * kWidth);
    for (int slot = 0; slot < kWidth && nearest.second == kNoRivalYet; ++slot) {
      if (!has_close_row(keys.first[slot])) continue;
      bool has_rival =
          is_stranger((first_panel + (keys.first[slot] & (kSpanPanels - 1))) * kWidth + slot);
      // Seldom does a twin hide another close row in its slot, so those are taken one by one.
      for (int row = first_panel * kWidth + slot;
           !has_rival && row < end && has_close_row(keys.second[slot]); row += kWidth) {
        has_rival = is_stranger(row) && is_close(squared_distance(search.queries.descriptor(query),
                                                                  search.trains.descriptor(row)));
      }
      if (has_rival) nearest.second = nearest.first;
    }
  }

  /// Follows `search_pair`, whose panels it uses.
  void search_rivals(const Search& search, const Filter& filter, const Panel* panels) {
    const auto position_of = [&](int row) { return search.trains.position(row); };
    const auto queries = std::views::iota(0, search.queries.rows.size());
    std::vector<int> undecided;
    for (const int query : queries) {
      Nearest& nearest = search.nearest[query];
      if (!filter.is_distinctive(nearest)) nearest = without_twin(nearest, position_of);
      if (nearest.second == kNoRivalYet) undecided.push_back(query);
    }
    share_rows(search, undecided, panels, [&](int query, const Keys& keys, int offset, int first) {
      find_rival(search, filter, query, keys, offset, first);
    });
    for (const int query : queries) {
      Rank& first = search.nearest[query].first;
      first = counting_twin_as(search.queries.pick(query), first, position_of);
    }
  }

  void search_pair(const Search& search, Panel* panels) {
    const std::vector all(std::from_range, std::views::iota(0, search.queries.rows.size()));
    search_fully(search, all, panels);
  }

  void search_fully(const Search& search, std::span<const int> queries, Panel* panels) {
    const int trains = search.trains.rows.size();
    if (queries.empty()) return;
    const int count = panel_count(trains);

    pool_.for_each(ceil_div(count, kSpanPanels), [&](int span, int /*worker*/) {
      Products::run([&] {
        for (int i = span * kSpanPanels; i < std::min(count, (span + 1) * kSpanPanels); ++i) {
          pack(search.trains, i * kWidth, trains, panels[i]);
        }
      });
    });

    for (const int query : queries) search.nearest[query] = {kNoRank, kNoRank};
    share_rows(search, queries, panels, [&](int query, const Keys& keys, int offset, int first) {
      merge(keys, offset, first, search.nearest[query]);
    });
  }

  cpu::ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Searcher> make_cpu_searcher(int threads) {
  [[maybe_unused]] const cpu::InstructionSet set = cpu::instruction_set();
#ifdef __x86_64__
  if (set == cpu::InstructionSet::avx512 && __builtin_cpu_supports("avx512vnni")) {
    return std::make_unique<CpuSearcher<VnniProducts>>(threads);
  }
  if (set >= cpu::InstructionSet::avx2) return std::make_unique<CpuSearcher<Avx2Products>>(threads);
#endif
  return std::make_unique<CpuSearcher<PortableProducts>>(threads);
}

}  // namespace cudasift::match
