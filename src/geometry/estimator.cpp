#include <cudasift/homography.hpp>

#include <algorithm>
#include <cmath>

#include "core/arena.hpp"
#include "core/require.hpp"
#include "core/runner.hpp"
#include "geometry/backend.hpp"

namespace cudasift {
namespace {

constexpr int kMaxHypotheses = 1 << 24;
constexpr int kMaxMinInliers = 1000;  // Well within the subset on which support is counted.
constexpr std::size_t kPointBytes = 2 * sizeof(float);

struct Workspace {
  std::byte* staged_a;
  std::byte* staged_b;
  std::byte* staged_matches;
  std::byte* scratch;
  std::size_t bytes;
};

struct Inputs {
  Input a;
  Input b;
  Input matches;

  int pageable_points() const {
    return std::max(a.pageable ? a.rows.capacity : 0, b.pageable ? b.rows.capacity : 0);
  }
};

}  // namespace

void HomographyOptions::validate() const {
  require(threshold > 0 && std::isfinite(threshold), "threshold is ", threshold,
          "; it must be finite and above 0");
  require(hypotheses >= 1 && hypotheses <= kMaxHypotheses, "hypotheses is ", hypotheses,
          "; it must be 1 to ", kMaxHypotheses);
  require(min_inliers >= 4 && min_inliers <= kMaxMinInliers, "min_inliers is ", min_inliers,
          "; it must be 4 to ", kMaxMinInliers);
}

struct HomographyEstimator::State {
  State(const HomographyOptions& fit_options, Device device)
      : options(fit_options),
        runner(device),
        backend(device.is_cuda() ? geometry::make_cuda_backend(device.index())
                                 : geometry::make_cpu_backend(device.threads())) {}

  Workspace lay_out(void* base, int matches, int points) const {
    Arena arena(base);
    return {arena.take<std::byte>(runner.staging_bytes(points, kPointBytes)),
            arena.take<std::byte>(runner.staging_bytes(points, kPointBytes)),
            arena.take<std::byte>(runner.staging_bytes(matches, sizeof(Match))),
            arena.take<std::byte>(geometry::scratch_bytes(matches)), arena.used()};
  }

  void reserve(int matches, int points) {
    if (runner.workspace() != nullptr && matches <= match_rows && points <= point_rows) return;
    matches = std::max(matches, match_rows);
    points = std::max(points, point_rows);
    runner.allocate(lay_out(nullptr, matches, points).bytes);
    match_rows = matches;
    point_rows = points;
  }

  Inputs check(const PointsView& a, const PointsView& b, const MatchesView& matches) const {
    const auto check_points = [&](const PointsView& view, const char* name) {
      return runner.check_input({view.data, view.pitch, view.rows}, kPointBytes, alignof(float),
                                view.memory, name);
    };
    return {check_points(a, "a"), check_points(b, "b"),
            runner.check_input({matches.matches, 0, matches.capacity, matches.count}, sizeof(Match),
                               alignof(Match), matches.memory, "matches")};
  }

  void enqueue(const Inputs& inputs, const HomographyView& output, Stream stream) {
    const Workspace workspace = lay_out(runner.workspace(), match_rows, point_rows);
    runner.enqueue("cudasift::homography", stream, [&] {
      backend->fit({runner.stage(inputs.a, workspace.staged_a, stream),
                    runner.stage(inputs.b, workspace.staged_b, stream),
                    runner.stage(inputs.matches, workspace.staged_matches, stream)},
                   options, workspace.scratch, output, stream);
    });
  }

  HomographyOptions options;
  Runner runner;
  std::unique_ptr<geometry::Backend> backend;
  int match_rows = 0;
  int point_rows = 0;
};

HomographyEstimator::HomographyEstimator(const HomographyOptions& options, Device device) {
  options.validate();
  state_ = std::make_unique<State>(options, device);
}

HomographyEstimator::HomographyEstimator(HomographyEstimator&&) noexcept = default;
HomographyEstimator& HomographyEstimator::operator=(HomographyEstimator&&) noexcept = default;
HomographyEstimator::~HomographyEstimator() = default;

const HomographyOptions& HomographyEstimator::options() const noexcept { return state_->options; }
Device HomographyEstimator::device() const noexcept { return state_->runner.device(); }

std::size_t HomographyEstimator::workspace_bytes(int matches, int pageable_points) const {
  return state_
      ->lay_out(nullptr, checked_rows(matches, "matches"),
                checked_rows(pageable_points, "pageable_points"))
      .bytes;
}

void HomographyEstimator::reserve(int matches, int pageable_points) {
  state_->reserve(checked_rows(matches, "matches"),
                  checked_rows(pageable_points, "pageable_points"));
}

void HomographyEstimator::reserve(int matches, int pageable_points, void* workspace,
                                  std::size_t bytes) {
  state_->runner.adopt(workspace, bytes, workspace_bytes(matches, pageable_points));
  state_->match_rows = matches;
  state_->point_rows = pageable_points;
}

std::optional<Homography> HomographyEstimator::homography(const PointsView& a, const PointsView& b,
                                                          const std::vector<Match>& matches,
                                                          Stream stream) {
  // The view is only read.
  auto* rows = const_cast<Match*>(matches.data());
  return homography(a, b, MatchesView{rows, nullptr, static_cast<int>(matches.size())}, stream);
}

std::optional<Homography> HomographyEstimator::homography(const PointsView& a, const PointsView& b,
                                                          const MatchesView& matches,
                                                          Stream stream) {
  State& state = *state_;
  const Inputs inputs = state.check(a, b, matches);
  state.reserve(grown_rows(state.match_rows, matches.capacity),
                grown_rows(state.point_rows, inputs.pageable_points()));
  Arena results(state.runner.results(kAlignment + state.match_rows));
  const HomographyView output{results.take<HomographyModel>(1),
                              results.take<std::uint8_t>(state.match_rows)};
  state.enqueue(inputs, output,
                state.runner.stream_for(stream, {inputs.a, inputs.b, inputs.matches}));
  state.runner.wait();
  if (!output.model->found()) return std::nullopt;
  return Homography{*output.model, {output.inliers, output.inliers + output.model->match_count}};
}

void HomographyEstimator::homography_async(const PointsView& a, const PointsView& b,
                                           const MatchesView& matches, const HomographyView& output,
                                           Stream stream) {
  State& state = *state_;
  const Inputs inputs = state.check(a, b, matches);
  require(state.runner.workspace() != nullptr, "an enqueuing call needs reserve first");
  require(matches.capacity <= state.match_rows, "matches has a capacity of ", matches.capacity,
          "; reserve was given ", state.match_rows);
  require(inputs.pageable_points() <= state.point_rows, "a or b has ", inputs.pageable_points(),
          " points in pageable memory; reserve was given pageable_points = ", state.point_rows);
  require(output.capacity >= matches.capacity, "output has a capacity of ", output.capacity,
          "; it needs one flag for each of ", matches.capacity, " matches");
  state.runner.check_output(output.model, 1, output.memory, "output.model");
  state.runner.check_output(output.inliers, matches.capacity, output.memory, "output.inliers");
  state.enqueue(inputs, output, stream);
}

}  // namespace cudasift
