#include "collection/pair_lane.hpp"

#include <algorithm>
#include <ranges>

#include "base/arena.hpp"

namespace cudasift::collection {
namespace {

PairsView view_of(std::span<const SetPair> pairs) {
  return {pairs.data(), static_cast<int>(pairs.size())};
}

// Calls `work(first, count)` for runs of at most `most` of `total` things.
void in_runs(std::size_t total, int most, const std::function<void(int, int)>& work) {
  const int end = static_cast<int>(total);
  for (int first = 0; first < end; first += most) work(first, std::min(most, end - first));
}

}  // namespace

PairLane::PairLane(const PairRules& rules, Device device)
    : rules_(rules), stream_(device), matcher_(rules.matching, device) {
  if (rules.fitting) verifier_.emplace(*rules.fitting, device);
}

std::size_t PairLane::bytes_for(int pairs) const {
  return matcher_.workspace_bytes(rules_.rows, rules_.rows, pairs) +
         (verifier_ ? verifier_->workspace_bytes(rules_.rows, 0, pairs)
                    : sizeof(Match) * rules_.rows * pairs);
}

void PairLane::reserve(int pairs) {
  at_once_ = pairs;
  matcher_.reserve(rules_.rows, rules_.rows, pairs);
  if (verifier_) {
    verifier_->reserve(rules_.rows, 0, pairs);
  } else {
    unread_matches_ = Buffer(sizeof(Match) * rules_.rows * pairs, stream_.device());
  }
}

void* PairLane::pinned(std::size_t bytes) {
  if (pinned_.size() < bytes) pinned_ = Buffer(bytes, stream_.device(), Memory::pinned);
  return pinned_.data();
}

// The kernels write straight to pinned memory, as most lists are all but empty.
void PairLane::match(FeatureSetsView sets, std::span<const SetPair> pairs, const Guide* guide,
                     const std::function<void(int, const MatchesView&)>& take) {
  Recipe recipe = rules_.recipe;
  sets.recipe = &recipe;
  MatchListsView lists{nullptr, nullptr, rules_.rows, at_once_};
  TwoViewModel* models = nullptr;
  const auto lay_out = [&](Arena arena) {
    lists.counts = arena.take<FeatureCounts>(at_once_);
    lists.matches = verifier_ ? arena.take<Match>(std::size_t{1} * rules_.rows * at_once_)
                              : unread_matches_.as<Match>();
    models = arena.take<TwoViewModel>(rules_.is_guided ? at_once_ : 0);
    return arena.used();
  };
  lay_out(Arena(pinned(lay_out(Arena()))));
  in_runs(pairs.size(), at_once_, [&](int first, int count) {
    const PairsView run = view_of(pairs.subspan(first, count));
    if (guide != nullptr) {
      std::copy_n(guide->model + first, count, models);
      matcher_.match_async(sets, run, {models, guide->threshold}, lists, stream_);
    } else {
      matcher_.match_async(sets, run, lists, stream_);
    }
    stream_.wait();
    for (int index = 0; index < count; ++index) take(first + index, lists[index]);
  });
}

// The lists are packed to the longest of them, so that many more fit than were matched at once.
void PairLane::verify(const FeatureSetsView& sets, std::span<const SetPair> pairs,
                      std::span<VerifiedPair> results) {
  const auto length = [](const VerifiedPair& pair) {
    return static_cast<int>(pair.matches.size());
  };
  const int longest = std::ranges::max(results | std::views::transform(length));
  verifier_->reserve(longest);  // Given matches may be more than the features.
  const int most = std::max(std::int64_t{at_once_} * rules_.rows / longest / 2, std::int64_t{1});
  in_runs(pairs.size(), most, [&](int first, int count) {
    MatchListsView lists{nullptr, nullptr, longest, count};
    FitView fits{nullptr, nullptr, longest, Memory::host, count};
    const auto lay_out = [&](Arena arena) {
      lists.counts = arena.take<FeatureCounts>(count);
      lists.matches = arena.take<Match>(std::size_t{1} * longest * count);
      fits.model = arena.take<TwoViewModel>(count);
      fits.inliers = arena.take<std::uint8_t>(std::size_t{1} * longest * count);
      return arena.used();
    };
    lay_out(Arena(pinned(lay_out(Arena()))));
    for (int index = 0; index < count; ++index) {
      lists.counts[index] = {length(results[first + index])};
      std::ranges::copy(results[first + index].matches, lists[index].matches);
    }
    verifier_->verify_async(sets, view_of(pairs.subspan(first, count)), lists, fits, stream_);
    stream_.wait();
    for (int index = 0; index < count; ++index) {
      VerifiedPair& result = results[first + index];
      const TwoViewModel& model = fits.model[index];
      // A homography needs fewer inliers than a reconstruction does.
      if (model.found() && model.inlier_count < kMinPairMatches) continue;
      result.model = model;
      const std::uint8_t* flags = fits.inliers + std::ptrdiff_t{index} * longest;
      for (int row = 0; result.model.found() && row < length(result); ++row) {
        if (flags[row] != 0) result.inliers.push_back(result.matches[row]);
      }
    }
  });
}

void PairLane::follow_models(const FeatureSetsView& sets, std::span<const SetPair> pairs,
                             std::span<VerifiedPair> results) {
  std::vector<SetPair> verified;
  std::vector<TwoViewModel> models;
  std::vector<VerifiedPair*> owners;
  for (auto&& [pair, result] : std::views::zip(pairs, results)) {
    if (!result.model.found()) continue;
    verified.push_back(pair);
    models.push_back(result.model);
    owners.push_back(&result);
  }
  const Guide guide{models.data(), rules_.fitting->threshold};
  match(sets, verified, &guide, [&](int pair, const MatchesView& found) {
    std::vector<Match>& inliers = owners[pair]->inliers;
    if (*found.count > std::ssize(inliers))
      inliers.assign(found.matches, found.matches + *found.count);
  });
}

void PairLane::run(const FeatureSetsView& sets, std::span<const SetPair> pairs, const Tile& tile,
                   int first, TileResult& result) {
  std::vector<SetPair> promising;
  match(sets, pairs, nullptr, [&](int pair, const MatchesView& found) {
    result.match_counts.push_back(*found.count);
    if (!verifier_) return;
    const auto given = tile.given.find(first + pair);
    const std::span matches = given != tile.given.end()
                                  ? std::span(given->second)
                                  : std::span<const Match>(found.matches, *found.count);
    if (matches.size() < kMinPairMatches) return;
    result.verified.push_back({first + pair, {std::from_range, matches}, {}, {}});
    promising.push_back(pairs[pair]);
  });
  if (promising.empty()) return;
  const std::span results = std::span(result.verified).last(promising.size());
  verify(sets, promising, results);
  if (rules_.is_guided) follow_models(sets, promising, results);
}

}  // namespace cudasift::collection
