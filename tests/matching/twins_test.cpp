// What a matcher makes of a set's recipe: twins, and descriptors of two kinds.

#include <algorithm>
#include <ranges>

#include <opencv2/core.hpp>

#include <cudasift/matcher.hpp>

#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

using Twins = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Twins);

using Rows = std::vector<std::pair<int, int>>;

Rows rows_of(const std::vector<Match>& matches) {
  const auto ends = [](const Match& match) { return std::pair(match.query, match.train); };
  return {std::from_range, matches | std::views::transform(ends)};
}

// Noisy copies of some spots in a random order. Every fifth spot looks like the one before it.
Features copies_of_spots(int spots, int rows, int seed) {
  cv::RNG random(seed);
  Features features;
  features.recipe.has_twins = true;
  for (int row = 0; row < rows; ++row) {
    const int spot = random.uniform(0, spots);
    cv::RNG place(spot * 7919 + 1);
    cv::RNG look((spot % 5 == 4 ? spot - 1 : spot) * 104'729 + 1);
    features.keypoints.push_back({place.uniform(0.F, 900.F) + random.uniform(-5.F, 5.F),
                                  place.uniform(0.F, 600.F) + random.uniform(-5.F, 5.F), 4});
    const int noise = random.uniform(2, 30);
    for (std::uint8_t& byte : features.descriptors.emplace_back())
      byte = look.uniform(0, 90) + random.uniform(0, noise);
  }
  return features;
}

bool are_within(const Keypoint& a, const Keypoint& b, float reach) {
  return std::abs(a.x - b.x) <= reach && std::abs(a.y - b.y) <= reach;
}

// The rules of docs/matching.md, the plain way. A guide is the identity, with this threshold.
struct PlainMatcher {
  std::optional<Match> find(const Features& from, int query, const Features& in,
                            float ratio) const {
    const Keypoint& own = from.keypoints[query];
    std::vector<Match> allowed;
    for (int row = 0; row < std::ssize(in); ++row) {
      if (std::hypot(in.keypoints[row].x - own.x, in.keypoints[row].y - own.y) > threshold)
        continue;
      const auto squared = cv::norm(from.descriptors[query], in.descriptors[row], cv::NORM_L2SQR);
      allowed.push_back({query, row, std::sqrt(static_cast<float>(squared))});
    }
    if (allowed.empty()) return {};
    const Match nearest = std::ranges::min(allowed, {}, &Match::distance);
    const auto is_rival = [&](const Match& other) {
      return !(nearest.distance < ratio * other.distance) &&
             !are_within(in.keypoints[other.train], in.keypoints[nearest.train], 8);
    };
    const bool is_unrelated = std::isfinite(threshold) && !(nearest.distance < ratio * 350);
    if (ratio < 1 && (is_unrelated || std::ranges::any_of(allowed, is_rival))) return {};
    return nearest;
  }

  Rows match(const Features& a, const Features& b) const {
    std::vector<Match> found;
    for (int query = 0; query < std::ssize(a); ++query) {
      const std::optional<Match> match = find(a, query, b, options.ratio);
      if (!match) continue;
      if (options.mutual || options.symmetric) {
        const auto back = find(b, match->train, a, options.symmetric ? options.ratio : 1);
        if (!back || !are_within(a.keypoints[back->train], a.keypoints[query], 8)) continue;
      }
      found.push_back(*match);
    }
    const auto is_first = [&](const Match& own) {
      return std::ranges::none_of(found, [&](const Match& other) {
        return std::pair(other.distance, other.query) < std::pair(own.distance, own.query) &&
               are_within(a.keypoints[own.query], a.keypoints[other.query], 3) &&
               are_within(b.keypoints[own.train], b.keypoints[other.train], 3);
      });
    };
    return rows_of({std::from_range, found | std::views::filter(is_first)});
  }

  MatchOptions options;
  float threshold = INFINITY;
};

const MatchOptions kOptions[] = {
    {}, {.ratio = 1}, {.mutual = true}, {.ratio = 0.9F, .symmetric = true}};

TEST_P(Twins, FollowThePlainRulesAndAreFreeOfRaces) {
  const Features a = copies_of_spots(40, 290, 1);
  const Features b = copies_of_spots(50, 330, 2);
  TwoViewModel identity;
  identity.b_from_a = {1, 0, 0, 0, 1, 0, 0, 0, 1};
  identity.inlier_count = 1;
  for (const MatchOptions& options : kOptions) {
    Matcher matcher(options, device());
    const Rows expected = PlainMatcher{options}.match(a, b);
    EXPECT_GT(expected.size(), 40U);
    EXPECT_EQ(rows_of(matcher.match(a, b)), expected);
    EXPECT_EQ(rows_of(matcher.match(a, b, {&identity, 200})),
              (PlainMatcher{options, 200}.match(a, b)));
  }
}

TEST_P(Twins, SlowListsOfAnyLengthFollowThePlainRules) {
  const std::vector sets{copies_of_spots(500, 2'500, 1), copies_of_spots(90, 300, 2),
                         copies_of_spots(1, 9, 3), copies_of_spots(1, 0, 4)};
  const std::vector<SetPair> pairs{{0, 1}, {1, 0}, {1, 2}, {2, 1}, {1, 3}, {3, 1}};
  DeviceFeatureSets resident(4, 2'500, device());
  for (int set = 0; set < 4; ++set) resident.upload(set, sets[set]);
  const DeviceMatchLists lists(6, 2'500, device());
  for (const MatchOptions& options : {kOptions[0], kOptions[3]}) {
    Matcher matcher(options, device());
    matcher.reserve(2'500, 2'500, 4);
    matcher.match_async(resident, pairs, lists);
    for (const auto& [pair, matches] : std::views::zip(pairs, lists.download()))
      EXPECT_EQ(rows_of(matches), PlainMatcher{options}.match(sets[pair.a], sets[pair.b]));
  }
}

TEST_P(Twins, NeedPositions) {
  const Features a = copies_of_spots(5, 20, 1);
  EXPECT_THAT([&] { Matcher({}, device()).match(a, a.descriptors); },
              throws_naming("train", "0 points"));
}

using Kinds = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Kinds);

TEST_P(Kinds, AreNotMixedWhereBothAreKnown) {
  Features plain = copies_of_spots(30, 30, 1);
  Features root = plain;
  const Features unknown = plain;
  plain.recipe = {DescriptorKind::sift};
  root.recipe = {DescriptorKind::root_sift};
  Matcher matcher({}, device());
  DeviceFeatures resident(30, device());
  resident.upload(root);
  EXPECT_THAT([&] { matcher.match(plain, resident); },
              throws_naming("query has plain SIFT", "train has RootSIFT"));
  EXPECT_FALSE(matcher.match(unknown, resident).empty());

  DeviceFeatureSets sets(2, 30, device());
  sets.upload(0, root);
  EXPECT_THAT([&] { sets.upload(1, plain); }, throws_naming("RootSIFT", "plain SIFT"));
}

}  // namespace
}  // namespace cudasift::test
