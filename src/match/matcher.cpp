#include <cudasift/matcher.hpp>

#include <algorithm>
#include <cmath>

#include "base/arena.hpp"
#include "base/depth.hpp"
#include "base/require.hpp"
#include "match/searcher.hpp"
#include "runtime/pair_call.hpp"

namespace cudasift {
namespace {

// The rows of the two sets.
struct SetSizes {
  int queries = 0;
  int trains = 0;
};

SetSizes checked_sizes(int queries, int trains) {
  return {checked_rows(queries, "query"), checked_rows(trains, "train")};
}

float checked_threshold(const Guide& guide) {
  require(guide.threshold > 0 && std::isfinite(guide.threshold), "the guide's threshold is ",
          guide.threshold, "; it must be finite and above 0");
  return guide.threshold;
}

// The checked input of a call on one pair.
class LonePair {
 public:
  LonePair(Call& call, const DescriptorsView& query, const DescriptorsView& train)
      : query_{input(call, query, "query"), {}},
        train_{input(call, train, "train"), {}},
        has_twins_(query.recipe.has_twins || train.recipe.has_twins) {
    require_one_kind(query.recipe, "query", train.recipe, "train");
    if (has_twins_) take_points(call, query, train);
  }

  LonePair(Call& call, const DescriptorsView& query, const DescriptorsView& train,
           const Guide& guide)
      : LonePair(call, query, train) {
    take_points(call, query, train);
    guide_ = call.input({guide.model, 0, 1}, sizeof(TwoViewModel), alignof(TwoViewModel),
                        guide.memory, "guide.model");
    threshold_ = checked_threshold(guide);
  }

  SetSizes sizes() const {
    return {query_.descriptors.rows.capacity, train_.descriptors.rows.capacity};
  }

  static std::size_t staging_bytes(SetSizes sizes) {
    Arena arena;
    for (const int rows : {sizes.queries, sizes.trains}) {
      arena.take<Descriptor>(rows);
      arena.take<std::byte>(rows * kMostPointBytes);
    }
    arena.take<TwoViewModel>(1);
    return arena.used();
  }

  /// Takes at most `staging_bytes` from the arena.
  match::Load stage(const Call& call, Arena& arena) const {
    const auto staged = [&](const Table& table) {
      return call.stage(table, arena.take<std::byte>(table.staging_bytes()));
    };
    return {{staged(query_.descriptors), staged(query_.points)},
            {staged(train_.descriptors), staged(train_.points)},
            {},
            static_cast<const TwoViewModel*>(staged(guide_).data),
            threshold_,
            has_twins_,
            has_angles_};
  }

 private:
  struct Set {
    Table descriptors;
    Table points;
  };

  static Table input(Call& call, const DescriptorsView& view, const char* name) {
    require(view.rows == 0 || view.depth == Depth::u8, name, " has descriptors of type ",
            depth_name(view.depth), "; the type must be u8");
    require(view.rows == 0 || view.width == kDescriptorBytes, name, " has descriptors of width ",
            view.width, "; the width must be ", kDescriptorBytes);
    return call.input({view.data, view.pitch, view.rows, view.count, view.status}, kDescriptorBytes,
                      1, view.memory, name);
  }

  void take_points(Call& call, const DescriptorsView& query, const DescriptorsView& train) {
    query_.points = input_points(call, query, "query");
    train_.points = input_points(call, train, "train");
    has_angles_ = query.points.has_sizes && train.points.has_sizes;
  }

  static Table input_points(Call& call, const DescriptorsView& set, const char* name) {
    const PointsView& view = set.points;
    const int rows = set.rows;
    require(view.rows == rows, name, " has ", rows, " descriptors and ", view.rows, " points");
    return call.input({view.data, view.pitch, rows}, point_bytes(view), alignof(float), view.memory,
                      name);
  }

  Set query_;
  Set train_;
  bool has_twins_;
  bool has_angles_ = false;
  Table guide_;
  float threshold_ = 0;
};

std::unique_ptr<match::Searcher> make_searcher(Device device) {
  if constexpr (gpu::kIsBuilt) {
    if (device.is_cuda()) return match::make_cuda_searcher(device.index());
  }
  return match::make_cpu_searcher(device.threads());
}

}  // namespace

void MatchOptions::validate() const {
  require(ratio > 0 && ratio <= 1, "ratio is ", ratio, "; it must be above 0 and at most 1");
  require(max_distance >= 0, "max_distance is ", max_distance, "; it must be 0 or more");
}

struct Matcher::State {
  State(const MatchOptions& match_options, Device device)
      : options(match_options), workspace(device), searcher(make_searcher(device)) {}

  bool searches_back() const { return options.mutual || options.symmetric; }

  /// Gives a load its memory, and returns the lists for matches that await a further step.
  MatchesView lay_out(match::Load& load, Arena& arena) const {
    const int queries = load.a.rows.capacity;
    const int trains = load.b.rows.capacity;
    const std::size_t pairs = load.pairs.size;
    load.nearest = arena.take<match::Nearest>(pairs * queries);
    // A step that runs back has the queries as its train set.
    load.scratch =
        arena.take<std::byte>(pairs * searcher->scratch_bytes(queries, std::max(queries, trains)));
    return {arena.take<Match>(pairs * queries),
            arena.take<std::int32_t>(pairs * sizeof(FeatureCounts) / sizeof(std::int32_t)),
            queries};
  }

  std::size_t bytes_each(SetSizes sizes) const {
    match::Load load;
    load.a.rows.capacity = sizes.queries;
    load.b.rows.capacity = sizes.trains;
    Arena arena;
    lay_out(load, arena);
    return arena.used();
  }

  std::size_t lone_bytes(SetSizes sizes) const {
    return bytes_each(sizes) + (workspace.device().is_cuda() ? LonePair::staging_bytes(sizes) : 0);
  }

  void write(match::Load load, Arena arena, const MatchesView& output, Stream stream) {
    const MatchesView spare = lay_out(load, arena);
    match::Filter filter{options.ratio, options.max_distance};
    const auto search = [&] {
      if (load.has_twins) return searcher->find_past_twins(load, filter, stream);
      searcher->find_matches(load, filter, stream);
    };
    search();
    if (searches_back()) {
      // Only the train rows that passed are searched back, and most pairs of images have few. That
      // costs less than keeping each train row's nearest too in the first search.
      const MatchesView& found = load.has_twins ? output : spare;  // The two lists take turns.
      searcher->select(load, filter, found, stream);
      load.candidates = found;
      if (!options.symmetric) filter.ratio = 1;
      search();
    }
    if (load.has_twins) {
      searcher->select(load, filter, spare, stream);
      load.candidates = spare;
      filter.ratio = 1;
      searcher->find_unrepeated(load, stream);
    }
    searcher->select(load, filter, output, stream);
  }

  void write(const LonePair& pair, void* memory, const MatchesView& output, const Call& call) {
    Arena arena(memory);
    const match::Load load = pair.stage(call, arena);
    write(load, arena, output, call.stream());
  }

  void write(const LonePair& pair, void* memory, const NeighboursView& output, const Call& call,
             std::int32_t* count = nullptr) {
    Arena arena(memory);
    match::Load load = pair.stage(call, arena);
    load.has_twins = false;
    lay_out(load, arena);
    searcher->find_nearest(load, call.stream());
    searcher->report(load, output, count, call.stream());
  }

  void require_room(SetSizes sizes, int output_capacity) const {
    require(workspace.reservation() != nullptr, "an enqueuing call needs reserve first");
    require(sizes.queries <= reserved.queries && sizes.trains <= reserved.trains, "query has ",
            sizes.queries, " rows and train has ", sizes.trains, "; reserve was given ",
            reserved.queries, " and ", reserved.trains);
    require(output_capacity >= sizes.queries, "output has a capacity of ", output_capacity,
            "; it needs one row for each of the query's ", sizes.queries);
  }

  template <class View>
  void enqueue(Call& call, const LonePair& pair, const View& output) {
    require_room(pair.sizes(), output.capacity);
    call.output(output.status, output.status != nullptr, output.memory, "output.status");
    call.enqueue([&] { write(pair, workspace.reservation(), output, call); });
  }

  void enqueue_matches(Call& call, const LonePair& pair, const MatchesView& output) {
    call.output(output.matches, pair.sizes().queries, output.memory, "output.matches");
    call.output(output.count, 1, output.memory, "output.count");
    enqueue(call, pair, output);
  }

  /// `guide` may be null.
  void enqueue_pairs(const FeatureSetsView& sets, const PairsView& pairs, const Guide* guide,
                     const MatchListsView& output, Stream stream) {
    PairCall call(workspace, "cudasift match_async", sets, pairs, stream);
    match::DescriptorSet set{call.first_set(sets.descriptors, "sets.descriptors"), {}};
    const float threshold = guide != nullptr ? checked_threshold(*guide) : 0;
    const bool has_twins = sets.recipe != nullptr && sets.recipe->has_twins;
    if (guide != nullptr || has_twins)
      set.points = call.first_set(sets.keypoints, "sets.keypoints");
    if (guide != nullptr) call.resident(guide->model, guide->memory, "guide.model");
    call.first_list(output, "output");
    call.resident(output.counts, output.memory, "output.counts");
    const SetSizes sizes{sets.capacity, sets.capacity};
    require_room(sizes, output.capacity);
    call.enqueue_loads(bytes_each(sizes), [&](const PairList& load, int first, void* memory) {
      write({set, set, load, guide != nullptr ? guide->model + first : nullptr, threshold,
             has_twins, true},
            Arena(memory), output[first], call.stream());
    });
  }

  /// A waiting call: the rows that `write_rows(memory, header, rows)` enqueues.
  template <class Row, class WriteRows>
  std::vector<Row> collect(Call& call, const LonePair& pair, const WriteRows& write_rows) {
    const auto [header, rows] = call.collect<match::ListHeader, Row>(
        lone_bytes(pair.sizes()), pair.sizes().queries, write_rows);
    require_no_overflow(header->status);
    return {rows, rows + header->count};
  }

  std::vector<Match> collect_matches(Call& call, const LonePair& pair) {
    return collect<Match>(call, pair, [&](void* memory, match::ListHeader* header, Match* rows) {
      write(pair, memory,
            MatchesView{rows, &header->count, pair.sizes().queries, {}, &header->status}, call);
    });
  }

  MatchOptions options;
  Workspace workspace;
  std::unique_ptr<match::Searcher> searcher;
  SetSizes reserved;
};

Matcher::Matcher(const MatchOptions& options, Device device) {
  options.validate();
  state_ = std::make_unique<State>(options, device);
}

Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

const MatchOptions& Matcher::options() const noexcept { return state_->options; }
Device Matcher::device() const noexcept { return state_->workspace.device(); }

std::size_t Matcher::workspace_bytes(int query_rows, int train_rows, int pairs) const {
  const SetSizes sizes = checked_sizes(query_rows, train_rows);
  return bytes_for_pairs(pairs, state_->lone_bytes(sizes), state_->bytes_each(sizes));
}

void Matcher::reserve(int query_rows, int train_rows, int pairs) {
  const std::size_t asked = workspace_bytes(query_rows, train_rows, pairs);
  const SetSizes sizes{std::max(query_rows, state_->reserved.queries),
                       std::max(train_rows, state_->reserved.trains)};
  state_->workspace.reserve(std::max(asked, workspace_bytes(sizes.queries, sizes.trains)));
  state_->reserved = sizes;
}

void Matcher::reserve(int query_rows, int train_rows, void* workspace, std::size_t bytes) {
  state_->workspace.adopt(workspace, bytes, workspace_bytes(query_rows, train_rows));
  state_->reserved = {query_rows, train_rows};
}

std::vector<Match> Matcher::match(const DescriptorsView& query, const DescriptorsView& train,
                                  Stream stream) {
  Call call(state_->workspace, "cudasift match", stream);
  return state_->collect_matches(call, {call, query, train});
}

std::vector<Match> Matcher::match(const DescriptorsView& query, const DescriptorsView& train,
                                  const Guide& guide, Stream stream) {
  Call call(state_->workspace, "cudasift match", stream);
  return state_->collect_matches(call, {call, query, train, guide});
}

std::vector<Neighbours> Matcher::neighbours(const DescriptorsView& query,
                                            const DescriptorsView& train, Stream stream) {
  Call call(state_->workspace, "cudasift neighbours", stream);
  const LonePair pair(call, query, train);
  return state_->collect<Neighbours>(
      call, pair, [&](void* memory, match::ListHeader* header, Neighbours* rows) {
        state_->write(pair, memory, {rows, 0, {}, &header->status}, call, &header->count);
      });
}

void Matcher::match_async(const DescriptorsView& query, const DescriptorsView& train,
                          const MatchesView& output, Stream stream) {
  Call call(state_->workspace, "cudasift match_async", stream);
  state_->enqueue_matches(call, {call, query, train}, output);
}

void Matcher::match_async(const DescriptorsView& query, const DescriptorsView& train,
                          const Guide& guide, const MatchesView& output, Stream stream) {
  Call call(state_->workspace, "cudasift match_async", stream);
  state_->enqueue_matches(call, {call, query, train, guide}, output);
}

void Matcher::match_async(const FeatureSetsView& sets, const PairsView& pairs,
                          const MatchListsView& output, Stream stream) {
  state_->enqueue_pairs(sets, pairs, nullptr, output, stream);
}

void Matcher::match_async(const FeatureSetsView& sets, const PairsView& pairs, const Guide& guide,
                          const MatchListsView& output, Stream stream) {
  state_->enqueue_pairs(sets, pairs, &guide, output, stream);
}

void Matcher::neighbours_async(const DescriptorsView& query, const DescriptorsView& train,
                               const NeighboursView& output, Stream stream) {
  Call call(state_->workspace, "cudasift neighbours_async", stream);
  const LonePair pair(call, query, train);
  call.output(output.neighbours, pair.sizes().queries, output.memory, "output.neighbours");
  state_->enqueue(call, pair, output);
}

}  // namespace cudasift
