#include "collection/pairs.hpp"

#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>
#include <opencv2/core.hpp>

#include "collection/similarity.hpp"
#include "collection/tiles.hpp"
#include "io/file_error.hpp"
#include "support/assertions.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

using collection::ImagePairs;
using Positions = std::vector<std::optional<GpsPosition>>;

TEST(Pairs, InSequenceAreEachImageAndTheNext) {
  EXPECT_EQ(collection::sequence_pairs(4, 2), (ImagePairs{{0, 1}, {0, 2}, {1, 2}, {1, 3}, {2, 3}}));
}

ImagePairs pairs_in(std::generator<collection::Tile> tiles, int side) {
  ImagePairs pairs;
  for (const collection::Tile& tile : tiles) {
    EXPECT_LE(std::ssize(tile.images), 2 * side);
    EXPECT_THAT(std::ssize(tile.pairs), testing::AllOf(testing::Ge(1), testing::Le(side * side)));
    for (const auto& [a, b] : tile.pairs) pairs.emplace_back(tile.images.at(a), tile.images.at(b));
  }
  std::ranges::sort(pairs);
  return pairs;
}

TEST(Pairs, TilesHoldEachPairOnce) {
  cv::RNG random(1);
  for (int trial = 0; trial < 300; ++trial) {
    const collection::Band band{random.uniform(0, 40), random.uniform(0, 50)};
    const int side = random.uniform(1, 12);
    SCOPED_TRACE(testing::Message() << band.count << ' ' << band.neighbours << ' ' << side);
    ImagePairs pairs = collection::sequence_pairs(band.count, band.neighbours);
    EXPECT_EQ(band.size(), pairs.size());
    EXPECT_EQ(pairs_in(tiles_of(band, side), side), pairs);
    std::erase_if(pairs, [&](auto /*pair*/) { return random.uniform(0, 3) > 0; });
    EXPECT_EQ(
        pairs_in(collection::tiles_of(collection::by_neighbourhood(pairs, band.count), side), side),
        pairs);
  }
}

TEST(Pairs, AtRandomAreOrderedSoThatFewImagesAreLoadedAgain) {
  constexpr int kCount = 1000;
  constexpr std::size_t kHeld = 300;
  cv::RNG random(1);
  ImagePairs pairs(20 * kCount);
  for (auto& [a, b] : pairs) a = random(kCount), b = random(kCount);
  collection::normalise(pairs);
  std::vector<int> held;  // The one that was used longest ago first.
  int loads = 0;
  for (const auto& [a, b] : collection::by_neighbourhood(pairs, kCount)) {
    for (const int image : {a, b}) {
      loads += std::erase(held, image) == 0 ? 1 : 0;
      held.push_back(image);
      if (held.size() > kHeld) held.erase(held.begin());
    }
  }
  EXPECT_LT(loads, 5 * kCount);
}

TEST(Pairs, AllOfAMillionImagesBeginAtOnce) {
  const collection::Band all{1'000'000, 1'000'000};
  EXPECT_EQ(all.size(), 499'999'500'000U);
  EXPECT_EQ((*tiles_of(all, 32).begin()).pairs.size(), 32U * 31 / 2);
}

TEST(Pairs, BySimilarityAreEachImagesBestWhateverTheOrder) {
  const auto best = [](bool is_reversed, std::optional<int> in_sequence) {
    collection::Tile tile{{0, 1, 2, 3, 4},
                          {{0, 1}, {0, 2}, {0, 4}, {1, 2}, {1, 3}, {2, 3}, {3, 4}}};
    collection::TileResult result{{9, 5, 20, 5, 5, 0, 0}, {}};
    if (is_reversed) {
      std::ranges::reverse(tile.pairs);
      std::ranges::reverse(result.match_counts);
    }
    collection::Likeness likeness(5, 1, in_sequence);
    likeness.add(tile, result);
    return likeness.pairs();
  };
  for (const bool is_reversed : {false, true}) {
    EXPECT_EQ(best(is_reversed, {}), (ImagePairs{{0, 1}, {0, 4}, {1, 2}, {1, 3}}));
    EXPECT_EQ(best(is_reversed, 1), (ImagePairs{{0, 4}}));
  }
}

TEST(Pairs, BySimilarityPreferANeighboursNeighbourToNoiseButNotToAWeakLink) {
  // 0 and 2 both overlap 1. The images from 3 on are a group of their own.
  const auto pairs_of_0 = [](int matches_with_3) {
    collection::Likeness likeness(6, 2);
    likeness.add(
        {{0, 1, 2, 3, 4, 5}, {{0, 1}, {1, 2}, {0, 2}, {0, 3}, {2, 4}, {3, 4}, {3, 5}, {4, 5}}},
        {{80, 80, 1, matches_with_3, 9, 50, 50, 50}, {}});
    ImagePairs pairs = likeness.pairs();
    std::erase_if(pairs, [](const auto& pair) { return pair.first != 0; });
    return pairs;
  };
  EXPECT_EQ(pairs_of_0(3), (ImagePairs{{0, 1}, {0, 2}}));
  EXPECT_EQ(pairs_of_0(8), (ImagePairs{{0, 1}, {0, 3}}));
}

TEST(Pairs, ByGpsAreTheNearestEvenAcrossTheDateLine) {
  constexpr int kCount = 150;
  constexpr int kNeighbours = 6;
  cv::RNG random(1);
  std::vector<cv::Point2d> ground;
  Positions positions;
  for (int i = 0; i < kCount; ++i) {
    const cv::Point2d at{random.uniform(-1e-4, 1e-4), random.uniform(-1e-4, 1e-4)};
    ground.push_back(at);
    // At 60 degrees, a degree of longitude is half as long.
    positions.push_back(
        {{60 + at.y, std::remainder(180 + 2 * at.x, 360), random.uniform(0.0, 99.0)}});
  }
  ImagePairs expected;
  for (int i = 0; i < kCount; ++i) {
    std::vector<std::pair<double, int>> others;
    for (int j = 0; j < kCount; ++j) others.emplace_back(cv::norm(ground[i] - ground[j]), j);
    std::sort(others.begin(), others.end());
    for (int rank = 1; rank <= kNeighbours; ++rank) expected.emplace_back(i, others[rank].second);
  }
  collection::normalise(expected);
  EXPECT_EQ(collection::gps_pairs(positions, kNeighbours), expected);
}

TEST(Pairs, ByGpsLeaveNoImageOut) {
  Positions stuck(300, GpsPosition{48, 11, 0});
  stuck[7].reset();
  const ImagePairs pairs = collection::gps_pairs(stuck, 10);
  EXPECT_THAT(pairs, testing::IsSupersetOf(ImagePairs{{2, 7}, {7, 12}, {150, 151}, {298, 299}}));
  EXPECT_LE(pairs.size(), 300 * 12);
  EXPECT_EQ(collection::gps_pairs({stuck[0], stuck[7]}, 50), (ImagePairs{{0, 1}}));
}

TEST(Pairs, AreReadFromAListAsUsersSaveIt) {
  const TemporaryFolder folder;
  const auto read = [&](const std::string& text) {
    return collection::listed_pairs(folder.add_file("list", text),
                                    {"a.jpg", "day 1/b c.jpg", "é.jpg"});
  };
  EXPECT_EQ(read("\xEF\xBB\xBFé.jpg\ta.jpg \r\n\r\n# note\r\nday 1/b c.jpg  é.jpg\r\na.jpg "
                 "é.jpg\na.jpg a.jpg"),
            (ImagePairs{{0, 2}, {1, 2}}));
  EXPECT_EQ(read("./a.jpg .\\day 1\\b c.jpg\rday 1//b c.jpg é.jpg\r"),
            (ImagePairs{{0, 1}, {1, 2}}));
  EXPECT_THAT([&] { read("a.jpg é.jpg\na.jpg z.jpg"); },
              throws_naming<FileError>("line 2", "z.jpg"));
  EXPECT_THAT([&] { collection::listed_pairs(folder / "absent", {}); },
              throws_naming<FileError>("absent", "No such file"));
}

}  // namespace
}  // namespace cudasift::test
