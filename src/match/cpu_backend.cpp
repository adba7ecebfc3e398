// Matching on the CPU: |q - t|^2 = (|q|^2 - 256 sum(q)) + (|t|^2 - 2 q.(t - 128)). The train rows
// are shifted because the CPU multiplies unsigned bytes only by signed ones.

#include <algorithm>
#include <array>
#include <climits>
#include <cstring>

#include "cpu/thread_pool.hpp"
#include "cpu/vectorise.hpp"
#include "match/backend.hpp"
#include "match/cpu_products.hpp"

namespace cudasift::match {
namespace {

constexpr int kTrainShift = 128;

// A key is the second bracket above, which is below 2^24, and then the panel's place in its span.
constexpr int kPanelBits = 7;
constexpr int kSpanPanels = 1 << kPanelBits;
constexpr int kPaddingNorm = INT_MAX >> kPanelBits;

// A task's queries share each span while it is in the cache.
constexpr int kMaxTaskQueries = 128;

template <class Products>
class CpuBackend final : public Backend {
 public:
  explicit CpuBackend(int threads) : pool_(threads) {}

  std::size_t scratch_bytes(int /*queries*/, int trains) const override {
    return panel_count(trains) * sizeof(Panel);
  }

  void find_nearest(const Search& search, Stream /*stream*/) override {
    const int queries = search.queries.rows.size();
    const int trains = search.trains.rows.size();
    if (queries == 0) return;
    auto* panels = static_cast<Panel*>(search.scratch);
    const int count = panel_count(trains);

    pool_.for_each(ceil_div(count, kSpanPanels), [&](int span, int /*worker*/) {
      Products::run([&] {
        for (int i = span * kSpanPanels; i < std::min(count, (span + 1) * kSpanPanels); ++i) {
          pack(search.trains, i * kLanes, trains, panels[i]);
        }
      });
    });

    const int share = round_up(ceil_div(queries, 4 * pool_.threads()), kQueries);
    const int task_queries = std::min(share, kMaxTaskQueries);
    pool_.for_each(ceil_div(queries, task_queries), [&](int task, int /*worker*/) {
      const int begin = task * task_queries;
      const int end = std::min(queries, begin + task_queries);
      Products::run([&] { search_all(search, begin, end, panels, count); });
    });
  }

  void select(const Search& search, const Filter& filter, const MatchesView& output,
              Stream /*stream*/) override {
    int count = 0;
    for (int i = 0, queries = search.queries.rows.size(); i < queries; ++i) {
      if (Match match; filter.accepts(i, search.nearest[i], match)) output.matches[count++] = match;
    }
    *output.count = count;
  }

  void report(const Search& search, Neighbours* neighbours, std::int32_t* count,
              Stream /*stream*/) override {
    const int queries = search.queries.rows.size();
    for (int i = 0; i < queries; ++i) neighbours[i] = to_neighbours(search.nearest[i]);
    if (count != nullptr) *count = queries;
  }

 private:
  using Word = typename Products::Word;
  using Vector = typename Products::Vector;
  using Integers = typename Products::Integers;
  using Keys = SmallestTwo<Integers>;
  static constexpr int kLanes = Products::kLanes;
  static constexpr int kQueries = Products::kQueries;
  static constexpr int kWords = kDescriptorBytes * sizeof(typename Products::Train) / sizeof(Word);
  using Words = std::array<Word, kWords>;

  /// kLanes train rows, one a lane.
  struct Panel {
    Vector words[kWords];
    Integers norms;
  };

  struct Query {
    Words words;
    int offset;  // The first bracket.
  };

  /// Even, since panels are compared two at a time.
  static int panel_count(int trains) { return 2 * ceil_div(trains, 2 * kLanes); }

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
    for (int lane = 0; lane < kLanes; ++lane) {
      Words words{};
      panel.norms[lane] = kPaddingNorm;
      if (first_row + lane < rows) {
        const std::uint8_t* descriptor = set.descriptor(first_row + lane);
        words = to_words<typename Products::Train>(descriptor, kTrainShift);
        panel.norms[lane] = shifted_norm(descriptor, 0);
      }
      for (int word = 0; word < kWords; ++word) panel.words[word][lane] = words[word];
    }
  }

  /// The two smallest keys in each lane of a span, for kQueries queries.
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
    for (int lane = 0; lane < kLanes; ++lane) {
      for (const int key : {keys.first[lane], keys.second[lane]}) {
        if (key >> kPanelBits == kPaddingNorm) break;
        const int row = (first_panel + (key & (kSpanPanels - 1))) * kLanes + lane;
        const Rank rank = make_rank((key >> kPanelBits) + offset, row);
        if (rank > nearest.second) break;
        nearest.add(rank);
      }
    }
  }

  static void search_all(const Search& search, int begin, int end, const Panel* panels, int count) {
    std::array<Query, kMaxTaskQueries> queries;
    const int size = end - begin;
    for (int q = 0; q < round_up(size, kQueries); ++q) {
      const std::uint8_t* descriptor = search.queries.descriptor(std::min(begin + q, end - 1));
      queries[q] = {to_words<typename Products::Query>(descriptor, 0),
                    shifted_norm(descriptor, 2 * kTrainShift)};
    }
    Nearest* nearest = search.nearest + begin;
    std::fill_n(nearest, size, Nearest{kNoRank, kNoRank});

    for (int first = 0; first < count; first += kSpanPanels) {
      for (int group = 0; group < size; group += kQueries) {
        Keys keys[kQueries];
        search_span(&queries[group], panels + first, std::min(kSpanPanels, count - first), keys);
        for (int q = group; q < std::min(size, group + kQueries); ++q) {
          merge(keys[q - group], queries[q].offset, first, nearest[q]);
        }
      }
    }
  }

  cpu::ThreadPool pool_;
};

}  // namespace

std::unique_ptr<Backend> make_cpu_backend(int threads) {
  [[maybe_unused]] const cpu::InstructionSet set = cpu::instruction_set();
#ifdef __x86_64__
  if (set == cpu::InstructionSet::avx512 && __builtin_cpu_supports("avx512vnni")) {
    return std::make_unique<CpuBackend<VnniProducts>>(threads);
  }
  if (set >= cpu::InstructionSet::avx2) return std::make_unique<CpuBackend<Avx2Products>>(threads);
#endif
  return std::make_unique<CpuBackend<PortableProducts>>(threads);
}

}  // namespace cudasift::match
