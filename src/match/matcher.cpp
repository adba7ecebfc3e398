#include <cudasift/matcher.hpp>

#include <algorithm>
#include <utility>

#include "core/arena.hpp"
#include "core/require.hpp"
#include "core/runner.hpp"
#include "match/backend.hpp"

namespace cudasift {
namespace {

struct Workspace {
  std::byte* staged_query;
  std::byte* staged_train;
  match::Nearest* nearest;
  MatchesView candidates;  // The matches that await the mutual check.
  std::byte* scratch;
  std::size_t bytes;
};

struct Inputs {
  Input query;
  Input train;
};

}  // namespace

void MatchOptions::validate() const {
  require(ratio > 0 && ratio <= 1, "ratio is ", ratio, "; it must be above 0 and at most 1");
  require(max_distance >= 0, "max_distance is ", max_distance, "; it must be 0 or more");
}

struct Matcher::State {
  State(const MatchOptions& match_options, Device device)
      : options(match_options),
        runner(device),
        backend(device.is_cuda() ? match::make_cuda_backend(device.index())
                                 : match::make_cpu_backend(device.threads())) {}

  bool searches_back() const { return options.mutual || options.symmetric; }

  Workspace lay_out(void* base, int queries, int trains) const {
    // The reverse search of the mutual check has the queries as its train set.
    const int searched = searches_back() ? std::max(queries, trains) : trains;
    Arena arena(base);
    return {arena.take<std::byte>(runner.staging_bytes(queries, kDescriptorBytes)),
            arena.take<std::byte>(runner.staging_bytes(trains, kDescriptorBytes)),
            arena.take<match::Nearest>(queries),
            {arena.take<Match>(searches_back() ? queries : 0), arena.take<std::int32_t>(1)},
            arena.take<std::byte>(backend->scratch_bytes(queries, searched)),
            arena.used()};
  }

  void reserve(int queries, int trains) {
    if (runner.workspace() != nullptr && queries <= query_rows && trains <= train_rows) return;
    queries = std::max(queries, query_rows);
    trains = std::max(trains, train_rows);
    runner.allocate(lay_out(nullptr, queries, trains).bytes);
    query_rows = queries;
    train_rows = trains;
  }

  Input check(const DescriptorsView& view, const char* name) const {
    require(view.rows == 0 || view.depth == Depth::u8, name, " has descriptors of type ",
            view.depth == Depth::f32 ? "f32" : "u16", "; the type must be u8");
    require(view.rows == 0 || view.width == kDescriptorBytes, name, " has descriptors of width ",
            view.width, "; the width must be ", kDescriptorBytes);
    return runner.check_input({view.data, view.pitch, view.rows, view.count}, kDescriptorBytes, 1,
                              view.memory, name);
  }

  Inputs check_async(const DescriptorsView& query, const DescriptorsView& train,
                     int output_capacity) const {
    const Inputs inputs{check(query, "query"), check(train, "train")};
    require(runner.workspace() != nullptr, "an enqueuing call needs reserve first");
    require(query.rows <= query_rows && train.rows <= train_rows, "query has ", query.rows,
            " rows and train has ", train.rows, "; reserve was given ", query_rows, " and ",
            train_rows);
    require(output_capacity >= query.rows, "output has a capacity of ", output_capacity,
            "; it needs one row for each of the query's ", query.rows);
    return inputs;
  }

  /// Enqueues the forward search, and then `finish(search, workspace)`.
  template <class Finish>
  void enqueue_search(const char* name, const Inputs& inputs, Stream stream, Finish finish) {
    const Workspace workspace = lay_out(runner.workspace(), query_rows, train_rows);
    runner.enqueue(name, stream, [&] {
      const match::Search search{{runner.stage(inputs.query, workspace.staged_query, stream)},
                                 {runner.stage(inputs.train, workspace.staged_train, stream)},
                                 workspace.nearest,
                                 workspace.scratch};
      backend->find_nearest(search, stream);
      finish(search, workspace);
    });
  }

  void enqueue_match(const Inputs& inputs, const MatchesView& output, Stream stream) {
    enqueue_search("cudasift::match", inputs, stream, [&](auto search, const auto& workspace) {
      match::Filter filter{options.ratio, options.max_distance, nullptr};
      if (searches_back()) {
        // Only the train rows that passed are searched back, and most pairs of images have few.
        const MatchesView& candidates = workspace.candidates;
        backend->select(search, filter, candidates, stream);
        const Rows picked{search.trains.rows.data, search.trains.rows.pitch,
                          search.queries.rows.capacity, candidates.count};
        search.trains = std::exchange(search.queries, {picked, candidates.matches});
        backend->find_nearest(search, stream);
        filter = {options.symmetric ? options.ratio : 1, options.max_distance, candidates.matches};
      }
      backend->select(search, filter, output, stream);
    });
  }

  void enqueue_neighbours(const Inputs& inputs, Neighbours* output, std::int32_t* count,
                          Stream stream) {
    enqueue_search("cudasift::neighbours", inputs, stream, [&](const auto& search, const auto&) {
      backend->report(search, output, count, stream);
    });
  }

  /// A waiting call: the rows that `enqueue(inputs, rows, count, stream)` writes.
  template <class Row, class Enqueue>
  std::vector<Row> collect(const DescriptorsView& query, const DescriptorsView& train,
                           Stream stream, Enqueue enqueue) {
    const Inputs inputs{check(query, "query"), check(train, "train")};
    reserve(grown_rows(query_rows, query.rows), grown_rows(train_rows, train.rows));
    Arena results(runner.results(kAlignment + query_rows * sizeof(Row)));
    auto* count = results.take<std::int32_t>(1);
    Row* rows = results.take<Row>(query_rows);
    enqueue(inputs, rows, count, runner.stream_for(stream, {inputs.query, inputs.train}));
    runner.wait();
    return {rows, rows + *count};
  }

  MatchOptions options;
  Runner runner;
  std::unique_ptr<match::Backend> backend;
  int query_rows = 0;
  int train_rows = 0;
};

Matcher::Matcher(const MatchOptions& options, Device device) {
  options.validate();
  state_ = std::make_unique<State>(options, device);
}

Matcher::Matcher(Matcher&&) noexcept = default;
Matcher& Matcher::operator=(Matcher&&) noexcept = default;
Matcher::~Matcher() = default;

const MatchOptions& Matcher::options() const noexcept { return state_->options; }
Device Matcher::device() const noexcept { return state_->runner.device(); }

std::size_t Matcher::workspace_bytes(int query_rows, int train_rows) const {
  return state_
      ->lay_out(nullptr, checked_rows(query_rows, "query"), checked_rows(train_rows, "train"))
      .bytes;
}

void Matcher::reserve(int query_rows, int train_rows) {
  state_->reserve(checked_rows(query_rows, "query"), checked_rows(train_rows, "train"));
}

void Matcher::reserve(int query_rows, int train_rows, void* workspace, std::size_t bytes) {
  state_->runner.adopt(workspace, bytes, workspace_bytes(query_rows, train_rows));
  state_->query_rows = query_rows;
  state_->train_rows = train_rows;
}

std::vector<Match> Matcher::match(const DescriptorsView& query, const DescriptorsView& train,
                                  Stream stream) {
  return state_->collect<Match>(
      query, train, stream, [&](const Inputs& inputs, Match* rows, std::int32_t* count, Stream on) {
        state_->enqueue_match(inputs, {rows, count}, on);
      });
}

std::vector<Neighbours> Matcher::neighbours(const DescriptorsView& query,
                                            const DescriptorsView& train, Stream stream) {
  return state_->collect<Neighbours>(
      query, train, stream, [&](auto... arguments) { state_->enqueue_neighbours(arguments...); });
}

void Matcher::match_async(const DescriptorsView& query, const DescriptorsView& train,
                          const MatchesView& output, Stream stream) {
  const Inputs inputs = state_->check_async(query, train, output.capacity);
  state_->runner.check_output(output.matches, query.rows, output.memory, "output.matches");
  state_->runner.check_output(output.count, 1, output.memory, "output.count");
  state_->enqueue_match(inputs, output, stream);
}

void Matcher::neighbours_async(const DescriptorsView& query, const DescriptorsView& train,
                               const NeighboursView& output, Stream stream) {
  const Inputs inputs = state_->check_async(query, train, output.capacity);
  state_->runner.check_output(output.neighbours, query.rows, output.memory, "output.neighbours");
  state_->enqueue_neighbours(inputs, output.neighbours, nullptr, stream);
}

}  // namespace cudasift
