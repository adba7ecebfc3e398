// Many pairs in one call, and guided matching.

#include <cudasift/pairs.hpp>

#include <cmath>

#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

using testing::IsEmpty;

constexpr int kCapacity = 700;

// Views of a few scenes, two sets each, with very different counts.
class ManyPairs : public OnEachDevice {
 protected:
  ManyPairs() {
    for (const Scene& scene : {deep_scene(500, 200, 1, 0.5), planar_scene(0, 0, 1),
                               planar_scene(90, 30, 2), deep_scene(250, 7, 3, 0.5)}) {
      const int count = static_cast<int>(scene.a.size());
      const Descriptors rows = random_descriptors(count, count);
      features.insert(features.end(), {{scene.a, rows}, {scene.b, rows}});
    }
  }

  DeviceFeatureSets uploaded() const {
    DeviceFeatureSets sets(static_cast<int>(features.size()), kCapacity, device());
    for (int set = 0; set < sets.view().size; ++set) {
      sets.upload(set, features[set]);
      sets.set_camera(set, camera_of(set));
    }
    return sets;
  }

  static Camera camera_of(int set) { return set == 7 ? Camera{} : kCamera; }

  std::vector<Features> features;
  const std::vector<SetPair> pairs{{0, 1}, {2, 3}, {4, 5}, {6, 7}, {1, 0}, {0, 5}, {3, 0}};
  const int size = static_cast<int>(pairs.size());
};
CUDASIFT_SUITE_ON_EACH_DEVICE(ManyPairs);

TEST_P(ManyPairs, EachGetsTheMatchesOfItsLoneRun) {
  features[1].descriptors = related_descriptors(features[0].descriptors, kCapacity, 1);
  const DeviceFeatureSets sets = uploaded();
  for (const int at_once : {1, 3, 100}) {
    Matcher matcher({0.9F, false, INFINITY, at_once > 1}, device());
    matcher.reserve(kCapacity, kCapacity, at_once);
    const DeviceMatchLists lists(size, kCapacity, device());
    matcher.match_async(sets, pairs, lists);
    const std::vector<std::vector<Match>> matches = lists.download();
    for (int i = 0; i < size; ++i) {
      EXPECT_EQ(matches[i],
                brute_force_matches(features[pairs[i].a].descriptors,
                                    features[pairs[i].b].descriptors, matcher.options()))
          << "pair " << i << " of " << at_once << " at once";
    }
    EXPECT_GT(matches[0].size(), 100);
  }
}

TEST_P(ManyPairs, EachGetsTheVerdictAndGuidedMatchesOfItsLoneRun) {
  const DeviceFeatureSets sets = uploaded();
  const DeviceMatchLists lists(size, kCapacity, device());
  const DeviceMatchLists guided(size, kCapacity, device());
  const DeviceFits fits(size, kCapacity, device());
  Matcher matcher({0.8F, true}, device());
  Verifier verifier({3, 1000}, device());
  matcher.reserve(kCapacity, kCapacity, 4);
  verifier.reserve(kCapacity, 0, 4);
  matcher.match_async(sets, pairs, lists);
  verifier.verify_async(sets, pairs, lists, fits);
  matcher.match_async(sets, pairs, {fits.view().model}, guided);

  const std::vector<Fit> results = fits.download();
  std::vector<Verdict> verdicts;
  for (int i = 0; i < size; ++i) {
    const auto [a, b] = pairs[i];
    const Fit lone = verifier.verify({features[a], camera_of(a)}, {features[b], camera_of(b)},
                                     matcher.match(features[a], features[b]));
    EXPECT_EQ(results[i], lone) << "pair " << i;
    EXPECT_EQ(guided.download()[i], matcher.match(features[a], features[b], {&lone}))
        << "pair " << i;
    verdicts.push_back(results[i].verdict);
  }
  EXPECT_THAT(verdicts, testing::ElementsAre(Verdict::calibrated, Verdict::none,
                                             Verdict::planar_or_panoramic, Verdict::uncalibrated,
                                             Verdict::calibrated, Verdict::none, Verdict::none));
}

TEST_P(ManyPairs, PassAnOverflowOnToThosePairsAlone) {
  const DeviceFeatureSets sets(2, kCapacity, device(), Memory::pinned);
  sets[1].counts->status = Status::overflow;
  const std::vector<SetPair> two{{0, 0}, {0, 1}};
  const DeviceMatchLists lists(2, kCapacity, device());
  const DeviceFits fits(2, kCapacity, device(), Memory::pinned);
  Matcher matcher({0.8F, true}, device());
  Estimator estimator(Model::affine, {}, device());
  matcher.reserve(kCapacity, kCapacity, 2);
  estimator.reserve(kCapacity, 0, 2);
  matcher.match_async(sets, two, lists);
  estimator.fit_async(sets, two, lists, fits);
  EXPECT_THAT([&] { lists.download(); }, throws_naming<Error>("reserve"));
  EXPECT_THAT([&] { fits.download(); }, throws_naming<Error>("reserve"));
  EXPECT_EQ(fits.view().model[0].status, Status::complete);
}

TEST_P(ManyPairs, NameWhatIsWrong) {
  const DeviceFeatureSets sets(8, kCapacity, device());
  const DeviceMatchLists lists(size, kCapacity, device());
  Matcher matcher({}, device());
  const auto matching = [&](const std::vector<SetPair>& list, const MatchListsView& output) {
    return [&, list, output] { matcher.match_async(sets, list, output); };
  };
  EXPECT_THAT(matching(pairs, lists), throws_naming("reserve"));
  matcher.reserve(kCapacity, kCapacity);
  EXPECT_THAT(matching({{0, 1}, {8, 0}}, lists), throws_naming("pair 1", "8 and 0", "are 8"));
  EXPECT_THAT(matching(pairs, DeviceMatchLists(2, kCapacity, device())), throws_naming("2 lists"));
  EXPECT_THAT(matching(pairs, DeviceMatchLists(size, 9, device())), throws_naming("capacity of 9"));
  EXPECT_THAT([&] { matcher.reserve(1, 1, 0); }, throws_naming("pairs is 0"));
  EXPECT_THAT([&] { sets[8]; }, throws_naming("set is 8"));
  EXPECT_NO_THROW(matching({}, lists)());

  const DeviceFits one(1, kCapacity, device());
  const auto fitting = [&](Model kind) {
    return [&, kind] {
      Estimator estimator(kind, {}, device());
      estimator.reserve(kCapacity);
      estimator.fit_async(sets, pairs, lists, one);
    };
  };
  EXPECT_THAT(fitting(Model::essential), throws_naming("cameras"));
  EXPECT_THAT(fitting(Model::rigid), throws_naming("1 models", "7 pairs"));
}

class GuidedMatching : public OnEachDevice {
 protected:
  // Each descriptor comes twice, so no match passes a ratio test over the whole image.
  static std::pair<Features, Features> with_twins(const Scene& scene) {
    Descriptors rows = random_descriptors(static_cast<int>(scene.a.size()) / 2, 1, 100);
    const Descriptors twins = rows;
    rows.insert(rows.end(), twins.begin(), twins.end());
    return {{scene.a, rows}, {scene.b, rows}};
  }

  static Fit model_of(Model kind, const Scene& scene) {
    return Estimator(kind, {}, device()).fit({scene.a, kCamera}, {scene.b, kCamera}).value();
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(GuidedMatching);

TEST_P(GuidedMatching, TellsTwinsApartAndKeepsToTheModel) {
  for (const Model kind : {Model::homography, Model::fundamental, Model::essential}) {
    const Scene scene = scene_for(kind, 2200, 300, 1, 0.3);
    const auto [a, b] = with_twins(scene);
    const Fit model = model_of(kind, scene);
    const std::vector<double> errors = errors_of(model, scene);
    Matcher matcher({0.8F, false, INFINITY, true}, device());
    EXPECT_THAT(matcher.match(a, b), IsEmpty());

    int right = 0;
    const std::vector<Match> matches = matcher.match(a, b, {&model, 2});
    for (const Match& match : matches) {
      if (match.query != match.train) continue;
      ++right;
      EXPECT_LT(errors[match.query], 2.001);
    }
    EXPECT_GT(right, 2100) << name(kind);
    EXPECT_LT(matches.size(), right + 10) << name(kind);
  }
}

TEST_P(GuidedMatching, DropsWhatIsNotTurnedAndScaledAsItsLineIs) {
  // B is A a quarter turn on and twice as large, so a row of A lies on a column of B.
  TwoViewModel model;
  model.kind = Model::fundamental;
  model.b_from_a = {0, 0, 1, 0, 0, 0, 0, 2, -500};
  model.inlier_count = 1;
  const Features in_a{{{30, 100, 4, 300}}, {Descriptor{}}};
  const auto matches_with = [&](float size, float angle) {
    const Features in_b{{{300, 75, size, angle}}, {Descriptor{}}};
    return Matcher({}, device()).match(in_a, in_b, {&model}).size();
  };
  EXPECT_EQ(matches_with(8, 30), 1U);
  EXPECT_EQ(matches_with(11, 359), 1U);
  EXPECT_EQ(matches_with(8, 210), 0U);
  EXPECT_EQ(matches_with(8, 300), 0U);
  EXPECT_EQ(matches_with(4, 30), 0U);
  EXPECT_EQ(matches_with(16, 30), 0U);
}

TEST_P(GuidedMatching, EqualsPlainMatchingWhereAllIsAllowed) {
  const Scene scene = planar_scene(333, 0, 1);
  // Near enough for the rival of an unrelated row to play no part.
  const Features a{scene.a, random_descriptors(333, 1, 8)};
  const Features b{scene.b, random_descriptors(333, 2, 8)};
  const Fit model = model_of(Model::homography, scene);
  for (const bool symmetric : {false, true}) {
    Matcher matcher({0.98F, false, INFINITY, symmetric}, device());
    EXPECT_EQ(matcher.match(a, b, {&model, 1e6}), matcher.match(a, b));
    EXPECT_GT(matcher.match(a, b).size(), 20);
  }
}

TEST_P(GuidedMatching, FindsNothingUnlikeOrWithNoModel) {
  const Scene scene = planar_scene(200, 0, 1);
  const Features a{scene.a, random_descriptors(200, 1)};
  const Features unlike{scene.b, random_descriptors(200, 2)};
  const Fit model = model_of(Model::homography, scene);
  const TwoViewModel none;
  Matcher matcher({}, device());
  EXPECT_THAT(matcher.match(a, unlike, {&model}), IsEmpty());
  EXPECT_THAT(matcher.match(a, a, {&none}), IsEmpty());
  EXPECT_THAT(matcher.match(a, Features(), {&model}), IsEmpty());
  EXPECT_THAT([&] { matcher.match(a, a, Guide{}); }, throws_naming("guide.model is null"));
  EXPECT_THAT([&] { matcher.match(a, a, {&model, 0}); }, throws_naming("threshold is 0"));
  EXPECT_THAT([&] { matcher.match(a, a.descriptors, {&model}); }, throws_naming("0 points"));
}

}  // namespace
}  // namespace cudasift::test
