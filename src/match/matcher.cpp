#include <cudasift/matcher.hpp>

#include <algorithm>
#include <utility>

#include "base/arena.hpp"
#include "base/depth.hpp"
#include "base/require.hpp"
#include "match/searcher.hpp"
#include "runtime/call.hpp"

namespace cudasift {
namespace {

// The rows of the two sets.
struct SetSizes {
  int queries = 0;
  int trains = 0;
};

struct MatchArrays {
  std::byte* staged_query;
  std::byte* staged_train;
  match::Nearest* nearest;
  MatchesView candidates;  // The matches that await the mutual check.
  std::byte* scratch;
  std::size_t bytes;
};

struct Sets {
  Table query;
  Table train;

  SetSizes sizes() const { return {query.rows.capacity, train.rows.capacity}; }
};

SetSizes checked_sizes(int queries, int trains) {
  return {checked_rows(queries, "query"), checked_rows(trains, "train")};
}

Sets check_sets(Call& call, const DescriptorsView& query, const DescriptorsView& train) {
  const auto check = [&](const DescriptorsView& view, const char* name) {
    require(view.rows == 0 || view.depth == Depth::u8, name, " has descriptors of type ",
            depth_name(view.depth), "; the type must be u8");
    require(view.rows == 0 || view.width == kDescriptorBytes, name, " has descriptors of width ",
            view.width, "; the width must be ", kDescriptorBytes);
    return call.input({view.data, view.pitch, view.rows, view.count, view.status}, kDescriptorBytes,
                      1, view.memory, name);
  };
  return {check(query, "query"), check(train, "train")};
}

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

  MatchArrays lay_out(SetSizes sizes, void* memory = nullptr) const {
    const auto [queries, trains] = sizes;
    const std::size_t staged_row = workspace.device().is_cuda() ? kDescriptorBytes : 0;
    // The reverse search of the mutual check has the queries as its train set.
    const int searched = searches_back() ? std::max(queries, trains) : trains;
    Arena arena(memory);
    return {arena.take<std::byte>(queries * staged_row),
            arena.take<std::byte>(trains * staged_row),
            arena.take<match::Nearest>(queries),
            {arena.take<Match>(searches_back() ? queries : 0), arena.take<std::int32_t>(1)},
            arena.take<std::byte>(searcher->scratch_bytes(queries, searched)),
            arena.used()};
  }

  match::Search search(const Sets& sets, const MatchArrays& arrays, const Call& call) {
    const match::Search forward{{call.stage(sets.query, arrays.staged_query)},
                                {call.stage(sets.train, arrays.staged_train)},
                                arrays.nearest,
                                arrays.scratch};
    searcher->find_nearest(forward, call.stream());
    return forward;
  }

  void write(const Sets& sets, void* memory, const MatchesView& output, const Call& call) {
    const MatchArrays arrays = lay_out(sets.sizes(), memory);
    match::Search last = search(sets, arrays, call);
    match::Filter filter{options.ratio, options.max_distance, nullptr};
    if (searches_back()) {
      // Only the train rows that passed are searched back, and most pairs of images have few.
      const MatchesView& candidates = arrays.candidates;
      searcher->select(last, filter, candidates, call.stream());
      Rows picked = last.trains.rows;
      picked.capacity = last.queries.rows.capacity;
      picked.count = candidates.count;
      last.trains = std::exchange(last.queries, {picked, candidates.matches});
      searcher->find_nearest(last, call.stream());
      filter = {options.symmetric ? options.ratio : 1, options.max_distance, candidates.matches};
    }
    searcher->select(last, filter, output, call.stream());
  }

  void write(const Sets& sets, void* memory, const NeighboursView& output, const Call& call,
             std::int32_t* count = nullptr) {
    searcher->report(search(sets, lay_out(sets.sizes(), memory), call), output, count,
                     call.stream());
  }

  template <class View>
  void enqueue(Call& call, const DescriptorsView& query, const DescriptorsView& train,
               const View& output) {
    const Sets sets = check_sets(call, query, train);
    require(workspace.reservation() != nullptr, "an enqueuing call needs reserve first");
    require(query.rows <= reserved.queries && train.rows <= reserved.trains, "query has ",
            query.rows, " rows and train has ", train.rows, "; reserve was given ",
            reserved.queries, " and ", reserved.trains);
    require(output.capacity >= query.rows, "output has a capacity of ", output.capacity,
            "; it needs one row for each of the query's ", query.rows);
    call.output(output.status, output.status != nullptr, output.memory, "output.status");
    call.enqueue([&] { write(sets, workspace.reservation(), output, call); });
  }

  /// A waiting call: the rows that `write_rows(sets, memory, header, rows)` enqueues.
  template <class Row, class WriteRows>
  std::vector<Row> collect(Call& call, const DescriptorsView& query, const DescriptorsView& train,
                           const WriteRows& write_rows) {
    const Sets sets = check_sets(call, query, train);
    const auto [header, rows] =
        call.collect<match::ListHeader, Row>(lay_out(sets.sizes()).bytes, query.rows,
                                             [&](auto... places) { write_rows(sets, places...); });
    require_no_overflow(header->status);
    return {rows, rows + header->count};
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

std::size_t Matcher::workspace_bytes(int query_rows, int train_rows) const {
  return state_->lay_out(checked_sizes(query_rows, train_rows)).bytes;
}

void Matcher::reserve(int query_rows, int train_rows) {
  const SetSizes asked = checked_sizes(query_rows, train_rows);
  const SetSizes sizes{std::max(asked.queries, state_->reserved.queries),
                       std::max(asked.trains, state_->reserved.trains)};
  state_->workspace.reserve(state_->lay_out(sizes).bytes);
  state_->reserved = sizes;
}

void Matcher::reserve(int query_rows, int train_rows, void* workspace, std::size_t bytes) {
  state_->workspace.adopt(workspace, bytes, workspace_bytes(query_rows, train_rows));
  state_->reserved = {query_rows, train_rows};
}

std::vector<Match> Matcher::match(const DescriptorsView& query, const DescriptorsView& train,
                                  Stream stream) {
  Call call(state_->workspace, "cudasift match", stream);
  return state_->collect<Match>(
      call, query, train,
      [&](const Sets& sets, void* memory, match::ListHeader* header, Match* rows) {
        state_->write(sets, memory, MatchesView{rows, &header->count, 0, {}, &header->status},
                      call);
      });
}

std::vector<Neighbours> Matcher::neighbours(const DescriptorsView& query,
                                            const DescriptorsView& train, Stream stream) {
  Call call(state_->workspace, "cudasift neighbours", stream);
  return state_->collect<Neighbours>(
      call, query, train,
      [&](const Sets& sets, void* memory, match::ListHeader* header, Neighbours* rows) {
        state_->write(sets, memory, {rows, 0, {}, &header->status}, call, &header->count);
      });
}

void Matcher::match_async(const DescriptorsView& query, const DescriptorsView& train,
                          const MatchesView& output, Stream stream) {
  Call call(state_->workspace, "cudasift match_async", stream);
  call.output(output.matches, query.rows, output.memory, "output.matches");
  call.output(output.count, 1, output.memory, "output.count");
  state_->enqueue(call, query, train, output);
}

void Matcher::neighbours_async(const DescriptorsView& query, const DescriptorsView& train,
                               const NeighboursView& output, Stream stream) {
  Call call(state_->workspace, "cudasift neighbours_async", stream);
  call.output(output.neighbours, query.rows, output.memory, "output.neighbours");
  state_->enqueue(call, query, train, output);
}

}  // namespace cudasift
