#include <cudasift/matcher.hpp>

#include <cmath>

#include "bench/views.hpp"
#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;

using Matching = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Matching);

TEST_P(Matching, EqualsBruteForceForEveryPairOfCounts) {
  Matcher matcher({}, device());
  const int counts[] = {1000, 0, 1, 2, 31, 32, 33, 127, 129};
  for (const int queries : counts) {
    for (const int trains : counts) {
      SCOPED_TRACE(testing::Message() << queries << " x " << trains);
      const Descriptors query = random_descriptors(queries, 1);
      Descriptors train = related_descriptors(query, trains, 2);
      if (queries > 0 && trains > 0) train.back() = query.back();
      EXPECT_EQ(matcher.neighbours(query, train), brute_force_neighbours(query, train));
      EXPECT_EQ(matcher.match(query, train), brute_force_matches(query, train));
    }
  }
}

TEST_P(Matching, GivesTiesToTheLowerIndex) {
  Matcher matcher({}, device());
  const Descriptors coarse = random_descriptors(300, 1, 2);
  const Descriptors many = random_descriptors(5000, 2, 2);
  EXPECT_EQ(matcher.neighbours(coarse, many), brute_force_neighbours(coarse, many));
  EXPECT_THAT(matcher.neighbours(Descriptors(70), Descriptors(5000)),
              Each(Neighbours{{0, 1}, {0, 0}}));
}

TEST_P(Matching, InventsNoSecondNeighbour) {
  const Descriptors one = random_descriptors(1, 1);
  Matcher matcher({}, device());
  EXPECT_THAT(matcher.neighbours(one, one), ElementsAre(Neighbours{{0, -1}, {0, INFINITY}}));
  EXPECT_THAT(matcher.match(one, one), IsEmpty());
  EXPECT_THAT(Matcher({1}, device()).match(one, one), ElementsAre(Match{0, 0, 0}));
}

TEST_P(Matching, IsExactAtTheLargestDistance) {
  Descriptors extremes(2);
  extremes[1].fill(255);
  const float farthest = std::sqrt(128.0F * 255 * 255);
  EXPECT_THAT(Matcher({}, device()).neighbours(extremes, extremes),
              ElementsAre(Neighbours{{0, 1}, {0, farthest}}, Neighbours{{1, 0}, {0, farthest}}));
}

TEST_P(Matching, EqualsBruteForceForRandomSizesAndOptions) {
  cv::RNG random(7);
  std::size_t matched = 0;
  for (int round = 1; round <= 24; ++round) {
    const MatchOptions options{round % 3 == 0 ? 1 : random.uniform(0.5F, 1.0F), round % 2 == 0,
                               round % 5 == 0 ? 700 : INFINITY, round % 4 == 1};
    const Descriptors train = random_descriptors(random.uniform(0, 700), round);
    const Descriptors query = related_descriptors(train, random.uniform(0, 1200), 100 + round);
    const std::vector<Match> matches = Matcher(options, device()).match(query, train);
    EXPECT_EQ(matches, brute_force_matches(query, train, options)) << "round " << round;
    matched += matches.size();
  }
  EXPECT_GT(matched, 2000);
}

TEST_P(Matching, ReadsPitchedUnalignedRowsInAnyMemory) {
  const Descriptors train = random_descriptors(200, 1);
  const Descriptors query = related_descriptors(train, 150, 2);
  cv::Mat wide(150, 141, CV_8U, cv::Scalar(9));
  as_matrix(query).copyTo(wide.colRange(3, 3 + kDescriptorBytes));
  Matcher matcher({0.8F, true}, device());
  for (const Memory memory : {Memory::host, Memory::pinned, Memory::device, Memory::managed}) {
    const Buffer copy = demo::copy_to(wide, device(), memory);
    DescriptorsView view(copy.as<std::uint8_t>() + 3, wide.rows);
    view.pitch = wide.cols;
    EXPECT_EQ(matcher.match(view, train), brute_force_matches(query, train, matcher.options()));
    EXPECT_EQ(matcher.match(train, view), brute_force_matches(train, query, matcher.options()));
  }
}

TEST_P(Matching, ReadsCountsWhereTheFeaturesAre) {
  constexpr int kCapacity = 3000;
  DeviceFeatures a(kCapacity, device());
  DeviceFeatures b(kCapacity, device());
  const DeviceMatches matches(kCapacity, device());
  Matcher matcher({0.8F, true}, device());
  const Buffer workspace(matcher.workspace_bytes(kCapacity, kCapacity), device());
  matcher.reserve(kCapacity, kCapacity, workspace.data(), workspace.size());

  // Each round leaves rows behind that the next must not see.
  for (const int count : {1100, 300, 0}) {
    const Descriptors train = random_descriptors(count, 1);
    const Descriptors query = related_descriptors(train, count / 2, 2);
    a.upload({std::vector<Keypoint>(query.size()), query});
    b.upload({std::vector<Keypoint>(train.size()), train});
    matcher.match_async(a, b, matches);
    EXPECT_EQ(matches.download(), brute_force_matches(query, train, matcher.options()));
  }
}

TEST_P(Matching, WritesNeighboursOnlyForTheQueries) {
  const Descriptors query = random_descriptors(33, 1);
  const Descriptors train = random_descriptors(50, 2);
  const Neighbours guard{{7, 7}, {7, 7}};
  std::vector<Neighbours> rows(64, guard);
  Buffer output(rows.size() * sizeof(Neighbours), device());
  output.write(rows.data(), output.size());

  Matcher matcher({}, device());
  matcher.reserve(33, 50);
  matcher.neighbours_async(query, train, {output.as<Neighbours>(), 64});
  output.read(rows.data(), output.size());

  std::vector<Neighbours> expected = brute_force_neighbours(query, train);
  expected.resize(rows.size(), guard);
  EXPECT_EQ(rows, expected);
}

TEST_P(Matching, SlowFindsMatchesPlantedAtTheEndOfLargeSets) {
  constexpr int kRows = 125'000;
  constexpr int kPlanted = 100;
  const Descriptors query = random_descriptors(kRows, 1);
  Descriptors train = random_descriptors(kRows, 2);
  std::vector<Match> planted;
  for (int row = kRows - kPlanted; row < kRows; ++row) {
    planted.push_back({row, 2 * kRows - kPlanted - 1 - row, 0});
    train[planted.back().train] = query[row];
  }
  Matcher matcher({0.5F, true}, device());
  EXPECT_EQ(matcher.match(query, train), planted);
  EXPECT_LT(matcher.workspace_bytes(kRows, kRows), 600 * kRows);
}

TEST_P(Matching, NamesWhatIsWrongWithDescriptors) {
  const Descriptors good = random_descriptors(10, 1);
  Matcher matcher({}, device());
  const auto matching = [&](auto spoil) {
    DescriptorsView view(good);
    spoil(view);
    return [&matcher, &good, view] { matcher.match(good, view); };
  };
  EXPECT_THAT(matching([](auto& view) { view.width = 64; }), throws_naming("train", "width 64"));
  EXPECT_THAT(matching([](auto& view) { view.depth = Depth::f32; }), throws_naming("type f32"));
  EXPECT_THAT(matching([](auto& view) { view.pitch = 100; }), throws_naming("pitch of 100"));
  EXPECT_THAT(matching([](auto& view) { view.data = nullptr; }), throws_naming("train is null"));
  EXPECT_THAT(matching([](auto& view) { view.rows = -1; }), throws_naming("-1 rows"));
  EXPECT_THAT(matching([](auto& view) { view.rows = kMaxRows + 1; }), throws_naming("16777217"));
  const Features undescribed{std::vector<Keypoint>(3), {}};
  EXPECT_THAT([&] { matcher.match(undescribed, good); }, throws_naming("0 descriptors"));
  EXPECT_EQ(matcher.match(good, good).size(), good.size());
}

TEST_P(Matching, EnqueuesOnlyWhatFits) {
  const Descriptors rows = random_descriptors(10, 1);
  const DeviceMatches room(10, device());
  const DeviceMatches too_small(9, device());
  Matcher matcher({}, device());
  EXPECT_THAT([&] { matcher.match_async(rows, rows, room); }, throws_naming("reserve"));
  matcher.reserve(10, 5);
  EXPECT_THAT([&] { matcher.match_async(rows, rows, room); }, throws_naming("10 and 5"));
  matcher.reserve(10, 10);
  EXPECT_THAT([&] { matcher.match_async(rows, rows, too_small); }, throws_naming("capacity of 9"));
  matcher.match_async(rows, rows, room);
  EXPECT_EQ(room.download().size(), rows.size());
}

TEST(MatchOptionRanges, AreChecked) {
  for (const float ratio : {0.0F, 1.5F, NAN}) {
    EXPECT_THAT([&] { Matcher({ratio}, Device::cpu()); }, throws_naming("ratio"));
  }
  EXPECT_THAT([] { Matcher({0.8F, false, -1}, Device::cpu()); }, throws_naming("max_distance"));
}

TEST(CpuMatching, RefusesDeviceMemory) {
  const Descriptors rows = random_descriptors(10, 1);
  DescriptorsView view(rows);
  view.memory = Memory::device;
  EXPECT_THAT([&] { Matcher({}, Device::cpu()).match(view, rows); },
              throws_naming("query", "device memory"));
}

// Like real ones, they vary along a few axes, so that their outlines tell much. Some are repeated.
Descriptors along_few_axes(int rows, int axes, double spread, double noise, cv::RNG& random) {
  cv::Mat1f basis(axes, kDescriptorBytes);
  cv::Mat1f weights(rows, axes);
  cv::Mat1f errors(rows, kDescriptorBytes);
  random.fill(basis, cv::RNG::NORMAL, 0, spread / std::sqrt(axes));
  random.fill(weights, cv::RNG::NORMAL, 0, 1);
  random.fill(errors, cv::RNG::NORMAL, 100, noise);
  Descriptors descriptors(rows);
  cv::Mat(weights * basis + errors)
      .convertTo(cv::Mat(rows, kDescriptorBytes, CV_8U, descriptors.data()), CV_8U);
  for (int copy = 0; copy < rows / 10; ++copy)
    descriptors[random(rows)] = descriptors[random(rows)];
  return descriptors;
}

TEST(CpuMatching, LosesNoMatchToOutlines) {
  cv::RNG random(1);
  std::size_t matched = 0;
  for (int round = 0; round < 12; ++round) {
    // The narrowest spread tries the rounding, and the widest the clamping and the overflow.
    const double spread = std::array{0.0, 3.0, 10.0, 25.0, 25.0, 150.0}[round % 6];
    const int rows = round == 3 ? 11'000 : 3000;  // With AVX-512, only large sets get outlines.
    const Descriptors all =
        along_few_axes(rows, random.uniform(3, 12), spread, spread / random.uniform(4, 40), random);
    const auto middle = all.begin() + rows * random.uniform(40, 50) / 100;
    const Descriptors query(all.begin(), middle);
    const Descriptors train(middle, all.end());
    const MatchOptions options{round % 4 == 0 ? 1 : random.uniform(0.6F, 1.0F), round % 2 == 0,
                               INFINITY, round % 3 == 0};
    const auto match_with = [&](const char* set) {
      const ScopedVariable chosen("CUDASIFT_CPU_ISA", set);
      return Matcher(options, Device::cpu()).match(query, train);
    };
    const std::vector<Match> expected = match_with("baseline");  // It measures every distance.
    EXPECT_EQ(match_with("avx2"), expected) << "round " << round;
    EXPECT_EQ(match_with("avx512"), expected) << "round " << round;
    matched += expected.size();
  }
  EXPECT_GT(matched, 3000);
}

TEST(CpuMatching, IsTheSameForEachInstructionSetAndThreadCount) {
  const Descriptors train = random_descriptors(4500, 1);
  Descriptors query = related_descriptors(train, 333, 2);
  query.back().fill(255);
  const std::vector<Neighbours> expected = brute_force_neighbours(query, train);
  for (const char* set : {"baseline", "avx2", "avx512"}) {
    const ScopedVariable chosen("CUDASIFT_CPU_ISA", set);
    for (const int threads : {1, 3}) {
      EXPECT_EQ(Matcher({}, Device::cpu(threads)).neighbours(query, train), expected) << set;
    }
  }
}

}  // namespace
}  // namespace cudasift::test
