#include <cudasift/estimator.hpp>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "base/require.hpp"
#include "geometry/fitter.hpp"
#include "geometry/scratch.hpp"
#include "runtime/pair_call.hpp"

namespace cudasift {
namespace {

constexpr int kMaxHypotheses = 1 << 24;
constexpr int kMaxMinInliers = 1000;

// What a workspace has room for.
struct ListSizes {
  int matches = 0;
  int pageable_points = 0;
};

ListSizes checked_sizes(int matches, int pageable_points) {
  return {checked_rows(matches, "matches"), checked_rows(pageable_points, "pageable_points")};
}

// The checked input of a call on one pair. With no `matches`, its points are paired row by row.
class LonePair {
 public:
  LonePair(Call& call, const PointsView& a, const PointsView& b, const MatchesView* matches)
      : a_(a), b_(b), points_a_(input_points(call, a, "a")), points_b_(input_points(call, b, "b")) {
    if (matches != nullptr) {
      matches_ =
          call.input({matches->matches, 0, matches->capacity, matches->count, matches->status},
                     sizeof(Match), alignof(Match), matches->memory, "matches");
      return;
    }
    require(a.rows == b.rows, "a has ", a.rows, " points and b has ", b.rows,
            "; without matches they are paired row by row");
    matches_.rows = {nullptr, 0, points_a_.rows.capacity, points_a_.rows.count};
  }

  bool has_cameras() const { return a_.camera.is_known() && b_.camera.is_known(); }

  ListSizes sizes() const {
    const auto pageable = [](const Table& table) {
      return table.is_pageable ? table.rows.capacity : 0;
    };
    return {matches_.rows.capacity, std::max(pageable(points_a_), pageable(points_b_))};
  }

  geometry::Load stage(const Call& call, void* for_a, void* for_b, void* for_matches) const {
    return {{{call.stage(points_a_, for_a), a_.has_sizes, a_.camera},
             {call.stage(points_b_, for_b), b_.has_sizes, b_.camera},
             call.stage(matches_, for_matches)},
            {}};
  }

 private:
  static Table input_points(Call& call, const PointsView& view, const char* name) {
    view.camera.validate();
    return call.input({view.data, view.pitch, view.rows, view.count, view.status},
                      point_bytes(view), alignof(float), view.memory, name);
  }

  PointsView a_;
  PointsView b_;
  Table points_a_;
  Table points_b_;
  Table matches_;
};

std::unique_ptr<geometry::Fitter> make_fitter(Device device) {
  if constexpr (gpu::kIsBuilt) {
    if (device.is_cuda()) return geometry::make_cuda_fitter(device.index());
  }
  return geometry::make_cpu_fitter(device.threads());
}

FitOptions validated(const FitOptions& options) {
  options.validate();
  return options;
}

std::optional<Fit> if_found(Fit fit) {
  return fit.found() ? std::optional(std::move(fit)) : std::nullopt;
}

}  // namespace

void FitOptions::validate() const {
  require(threshold > 0 && std::isfinite(threshold), "threshold is ", threshold,
          "; it must be finite and above 0");
  require(hypotheses >= 1 && hypotheses <= kMaxHypotheses, "hypotheses is ", hypotheses,
          "; it must be 1 to ", kMaxHypotheses);
  require(min_inliers >= 4 && min_inliers <= kMaxMinInliers, "min_inliers is ", min_inliers,
          "; it must be 4 to ", kMaxMinInliers);
}

struct Estimator::State {
  /// With no `model`, it gives verdicts.
  State(std::optional<Model> model, const FitOptions& fit_options, Device device)
      : kind(model),
        options(validated(fit_options)),
        workspace(device),
        fitter(make_fitter(device)) {}

  struct LoneArrays {
    std::byte* staged_a;
    std::byte* staged_b;
    std::byte* staged_matches;
    geometry::Scratch scratch;
    std::size_t bytes;
  };

  LoneArrays lay_out(ListSizes sizes, void* memory = nullptr) const {
    const std::size_t staged = workspace.device().is_cuda() ? 1 : 0;
    Arena arena(memory);
    return {arena.take<std::byte>(staged * sizes.pageable_points * kMostPointBytes),
            arena.take<std::byte>(staged * sizes.pageable_points * kMostPointBytes),
            arena.take<std::byte>(staged * sizes.matches * sizeof(Match)),
            {arena, sizes.matches, 1, !kind},
            arena.used()};
  }

  std::size_t bytes_each(int matches) const {
    Arena arena;
    const geometry::Scratch measured(arena, matches, 1, !kind);
    return arena.used();
  }

  void require_cameras(bool has_cameras) const {
    require(has_cameras || kind != Model::essential,
            "an essential matrix needs the cameras of both images");
  }

  void require_room(int matches, int pairs, const FitView& output, Call& call) const {
    require(workspace.reservation() != nullptr, "an enqueuing call needs reserve first");
    require(matches <= reserved.matches, "matches has a capacity of ", matches,
            "; reserve was given ", reserved.matches);
    require(output.capacity >= matches, "output has a capacity of ", output.capacity,
            "; it needs one flag for each of ", matches, " matches");
    require(output.size >= pairs, "output has ", output.size, " models; it needs one for each of ",
            pairs, " pairs");
    call.output(output.model, pairs, output.memory, "output.model");
    call.output(output.inliers, std::min(pairs, matches), output.memory, "output.inliers");
  }

  void write(const geometry::Load& load, const geometry::Scratch& scratch, const FitView& output,
             Stream stream) {
    fitter->gather(load, options, scratch, stream);
    if (kind) return fitter->fit(load, *kind, options, scratch, output, stream);
    for (std::size_t i = 0; i < std::size(geometry::kContenders); ++i) {
      fitter->fit(load, geometry::kContenders[i], options, scratch, scratch.contenders[i], stream);
    }
    fitter->judge(load, options, scratch, output, stream);
  }

  void write(const LonePair& pair, void* memory, const FitView& output, const Call& call) {
    const LoneArrays arrays = lay_out(pair.sizes(), memory);
    write(pair.stage(call, arrays.staged_a, arrays.staged_b, arrays.staged_matches), arrays.scratch,
          output, call.stream());
  }

  Fit wait_for(const PointsView& a, const PointsView& b, const MatchesView* matches,
               Stream stream) {
    Call call(workspace, "cudasift fit", stream);
    const LonePair pair(call, a, b, matches);
    require_cameras(pair.has_cameras());
    const auto [model, inliers] = call.collect<TwoViewModel, std::uint8_t>(
        lay_out(pair.sizes()).bytes, pair.sizes().matches,
        [&](void* memory, TwoViewModel* header, std::uint8_t* flags) {
          write(pair, memory, {header, flags}, call);
        });
    require_no_overflow(model->status);
    return {*model, {inliers, inliers + (model->found() ? model->match_count : 0)}};
  }

  void enqueue(const PointsView& a, const PointsView& b, const MatchesView* matches,
               const FitView& output, Stream stream) {
    Call call(workspace, "cudasift fit_async", stream);
    const LonePair pair(call, a, b, matches);
    require_cameras(pair.has_cameras());
    require_room(pair.sizes().matches, 1, output, call);
    require(pair.sizes().pageable_points <= reserved.pageable_points, "a or b has ",
            pair.sizes().pageable_points,
            " points in pageable memory; reserve was given pageable_points = ",
            reserved.pageable_points);
    call.enqueue([&] { write(pair, workspace.reservation(), output, call); });
  }

  std::optional<Model> kind;
  FitOptions options;
  Workspace workspace;
  std::unique_ptr<geometry::Fitter> fitter;
  ListSizes reserved;
};

Estimator::Estimator(Model model, const FitOptions& options, Device device) {
  name(model);  // Throws for a value that names none.
  state_ = std::make_unique<State>(model, options, device);
}

Estimator::Estimator(std::unique_ptr<State> state) : state_(std::move(state)) {}
Estimator::Estimator(Estimator&&) noexcept = default;
Estimator& Estimator::operator=(Estimator&&) noexcept = default;
Estimator::~Estimator() = default;

const FitOptions& Estimator::options() const noexcept { return state_->options; }
Device Estimator::device() const noexcept { return state_->workspace.device(); }

std::size_t Estimator::workspace_bytes(int matches, int pageable_points, int pairs) const {
  const std::size_t lone = state_->lay_out(checked_sizes(matches, pageable_points)).bytes;
  return bytes_for_pairs(pairs, lone, state_->bytes_each(matches));
}

void Estimator::reserve(int matches, int pageable_points, int pairs) {
  const std::size_t asked = workspace_bytes(matches, pageable_points, pairs);
  const ListSizes sizes{std::max(matches, state_->reserved.matches),
                        std::max(pageable_points, state_->reserved.pageable_points)};
  state_->workspace.reserve(std::max(asked, workspace_bytes(sizes.matches, sizes.pageable_points)));
  state_->reserved = sizes;
}

void Estimator::reserve(int matches, int pageable_points, void* workspace, std::size_t bytes) {
  state_->workspace.adopt(workspace, bytes, workspace_bytes(matches, pageable_points));
  state_->reserved = {matches, pageable_points};
}

std::optional<Fit> Estimator::fit(const PointsView& a, const PointsView& b,
                                  const MatchesView& matches, Stream stream) {
  return if_found(state_->wait_for(a, b, &matches, stream));
}

std::optional<Fit> Estimator::fit(const PointsView& a, const PointsView& b, Stream stream) {
  return if_found(state_->wait_for(a, b, nullptr, stream));
}

void Estimator::fit_async(const PointsView& a, const PointsView& b, const MatchesView& matches,
                          const FitView& output, Stream stream) {
  state_->enqueue(a, b, &matches, output, stream);
}

void Estimator::fit_async(const PointsView& a, const PointsView& b, const FitView& output,
                          Stream stream) {
  state_->enqueue(a, b, nullptr, output, stream);
}

void Estimator::fit_async(const FeatureSetsView& sets, const PairsView& pairs,
                          const MatchListsView& matches, const FitView& output, Stream stream) {
  PairCall call(state_->workspace, "cudasift fit_async", sets, pairs, stream);
  const geometry::Side side{call.first_set(sets.keypoints, "sets.keypoints"), true, {}};
  const Rows lists = call.first_list(matches, "matches");
  state_->require_cameras(sets.cameras != nullptr);
  if (sets.cameras != nullptr) call.resident(sets.cameras, sets.memory, "sets.cameras");
  state_->require_room(matches.capacity, pairs.size, output, call);
  call.enqueue_loads(
      state_->bytes_each(matches.capacity), [&](const PairList& load, int first, void* memory) {
        Arena arena(memory);
        state_->write({{side, side, nth_table(lists, first)}, load, sets.cameras},
                      geometry::Scratch(arena, matches.capacity, load.size, !state_->kind),
                      geometry::nth_fit(output, first), call.stream());
      });
}

Verifier::Verifier(const FitOptions& options, Device device)
    : Estimator(std::make_unique<State>(std::nullopt, options, device)) {}

Fit Verifier::verify(const PointsView& a, const PointsView& b, const MatchesView& matches,
                     Stream stream) {
  return state_->wait_for(a, b, &matches, stream);
}

Fit Verifier::verify(const PointsView& a, const PointsView& b, Stream stream) {
  return state_->wait_for(a, b, nullptr, stream);
}

}  // namespace cudasift
