#include <cudasift/homography.hpp>

#include <algorithm>
#include <cmath>

#include "base/arena.hpp"
#include "base/require.hpp"
#include "geometry/fitter.hpp"
#include "runtime/call.hpp"

namespace cudasift {
namespace {

constexpr int kMaxHypotheses = 1 << 24;
constexpr int kMaxMinInliers = 1000;
constexpr std::size_t kPointBytes = 2 * sizeof(float);

// What a workspace has room for.
struct ListSizes {
  int matches = 0;
  int pageable_points = 0;
};

struct FitArrays {
  std::byte* staged_a;
  std::byte* staged_b;
  std::byte* staged_matches;
  std::byte* scratch;
  std::size_t bytes;
};

struct Lists {
  Table a;
  Table b;
  Table matches;

  ListSizes sizes() const {
    return {matches.rows.capacity,
            std::max(a.is_pageable ? a.rows.capacity : 0, b.is_pageable ? b.rows.capacity : 0)};
  }
};

ListSizes checked_sizes(int matches, int pageable_points) {
  return {checked_rows(matches, "matches"), checked_rows(pageable_points, "pageable_points")};
}

Lists check_lists(Call& call, const PointsView& a, const PointsView& b,
                  const MatchesView& matches) {
  const auto check_points = [&](const PointsView& view, const char* name) {
    return call.input({view.data, view.pitch, view.rows, nullptr, view.status}, kPointBytes,
                      alignof(float), view.memory, name);
  };
  return {check_points(a, "a"), check_points(b, "b"),
          call.input({matches.matches, 0, matches.capacity, matches.count, matches.status},
                     sizeof(Match), alignof(Match), matches.memory, "matches")};
}

std::unique_ptr<geometry::Fitter> make_fitter(Device device) {
  if constexpr (gpu::kIsBuilt) {
    if (device.is_cuda()) return geometry::make_cuda_fitter(device.index());
  }
  return geometry::make_cpu_fitter(device.threads());
}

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
      : options(fit_options), workspace(device), fitter(make_fitter(device)) {}

  FitArrays lay_out(ListSizes sizes, void* memory = nullptr) const {
    const std::size_t staged = workspace.device().is_cuda() ? 1 : 0;
    Arena arena(memory);
    return {arena.take<std::byte>(staged * sizes.pageable_points * kPointBytes),
            arena.take<std::byte>(staged * sizes.pageable_points * kPointBytes),
            arena.take<std::byte>(staged * sizes.matches * sizeof(Match)),
            arena.take<std::byte>(geometry::scratch_bytes(sizes.matches)), arena.used()};
  }

  void write(const Lists& lists, void* memory, const HomographyView& output, const Call& call) {
    const FitArrays arrays = lay_out(lists.sizes(), memory);
    fitter->fit({call.stage(lists.a, arrays.staged_a), call.stage(lists.b, arrays.staged_b),
                 call.stage(lists.matches, arrays.staged_matches)},
                options, arrays.scratch, output, call.stream());
  }

  HomographyOptions options;
  Workspace workspace;
  std::unique_ptr<geometry::Fitter> fitter;
  ListSizes reserved;
};

HomographyEstimator::HomographyEstimator(const HomographyOptions& options, Device device) {
  options.validate();
  state_ = std::make_unique<State>(options, device);
}

HomographyEstimator::HomographyEstimator(HomographyEstimator&&) noexcept = default;
HomographyEstimator& HomographyEstimator::operator=(HomographyEstimator&&) noexcept = default;
HomographyEstimator::~HomographyEstimator() = default;

const HomographyOptions& HomographyEstimator::options() const noexcept { return state_->options; }
Device HomographyEstimator::device() const noexcept { return state_->workspace.device(); }

std::size_t HomographyEstimator::workspace_bytes(int matches, int pageable_points) const {
  return state_->lay_out(checked_sizes(matches, pageable_points)).bytes;
}

void HomographyEstimator::reserve(int matches, int pageable_points) {
  const ListSizes asked = checked_sizes(matches, pageable_points);
  const ListSizes sizes{std::max(asked.matches, state_->reserved.matches),
                        std::max(asked.pageable_points, state_->reserved.pageable_points)};
  state_->workspace.reserve(state_->lay_out(sizes).bytes);
  state_->reserved = sizes;
}

void HomographyEstimator::reserve(int matches, int pageable_points, void* workspace,
                                  std::size_t bytes) {
  state_->workspace.adopt(workspace, bytes, workspace_bytes(matches, pageable_points));
  state_->reserved = {matches, pageable_points};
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
  Call call(state_->workspace, "cudasift homography", stream);
  const Lists lists = check_lists(call, a, b, matches);
  const auto [model, inliers] = call.collect<HomographyModel, std::uint8_t>(
      state_->lay_out(lists.sizes()).bytes, matches.capacity,
      [&](void* memory, HomographyModel* header, std::uint8_t* flags) {
        state_->write(lists, memory, {header, flags}, call);
      });
  require_no_overflow(model->status);
  if (!model->found()) return std::nullopt;
  return Homography{*model, {inliers, inliers + model->match_count}};
}

void HomographyEstimator::homography_async(const PointsView& a, const PointsView& b,
                                           const MatchesView& matches, const HomographyView& output,
                                           Stream stream) {
  Workspace& workspace = state_->workspace;
  const ListSizes& reserved = state_->reserved;
  Call call(workspace, "cudasift homography_async", stream);
  const Lists lists = check_lists(call, a, b, matches);
  require(workspace.reservation() != nullptr, "an enqueuing call needs reserve first");
  require(matches.capacity <= reserved.matches, "matches has a capacity of ", matches.capacity,
          "; reserve was given ", reserved.matches);
  require(
      lists.sizes().pageable_points <= reserved.pageable_points, "a or b has ",
      lists.sizes().pageable_points,
      " points in pageable memory; reserve was given pageable_points = ", reserved.pageable_points);
  require(output.capacity >= matches.capacity, "output has a capacity of ", output.capacity,
          "; it needs one flag for each of ", matches.capacity, " matches");
  call.output(output.model, 1, output.memory, "output.model");
  call.output(output.inliers, matches.capacity, output.memory, "output.inliers");
  call.enqueue([&] { state_->write(lists, workspace.reservation(), output, call); });
}

}  // namespace cudasift
