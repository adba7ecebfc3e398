// Pairs on several devices, in little memory, and under faults.

#include <atomic>

#include <cudasift/extractor.hpp>

#include "bench/views.hpp"
#include "collection/pair_pool.hpp"
#include "collection/tiles.hpp"
#include "colmap/project.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

using namespace collection;

constexpr int kImages = 7;
constexpr int kRows = 400;
constexpr int kLaunchFailure = 719;
const PairRules kRules{{0.8F, true}, FitOptions{}, false, kRows, kImages};

// The numbers of matches and of inliers.
using Counts = std::map<ImagePair, std::pair<int, int>>;

class Pooling : public OnEachDevice {
 protected:
  void SetUp() override {
    OnEachDevice::SetUp();
    if (IsSkipped()) return;
    Extractor extractor({.max_features = kRows}, device());
    Matcher matcher(kRules.matching, device());
    Verifier verifier(*kRules.fitting, device());
    for (int b = 0; b < kImages; ++b) {
      features.push_back(extractor.extract(image_view(room_view(b % 5))));
      for (int a = 0; a < b; ++a) {
        const std::vector<Match> matches = matcher.match(features[a], features[b]);
        const bool is_tried = matches.size() >= kMinPairMatches;
        expected[{a, b}] = {
            matches.size(),
            is_tried ? verifier.verify(features[a], features[b], matches).inlier_count : 0};
      }
    }
  }

  Counts run(int workers, std::size_t memory_limit, const std::function<void(int)>& on_load) const {
    Counts counts;
    std::mutex mutex;
    const auto source = [&](int image) {
      on_load(image);
      return PairImage{features[image], {}};
    };
    const auto keep = [&](const Tile& tile, const TileResult& result) {
      const std::lock_guard lock(mutex);
      const auto images = [&](int pair) {
        return ImagePair(tile.images[tile.pairs[pair].a], tile.images[tile.pairs[pair].b]);
      };
      for (int pair = 0; pair < std::ssize(tile.pairs); ++pair) {
        EXPECT_TRUE(
            counts.emplace(images(pair), std::pair(result.match_counts.at(pair), 0)).second);
      }
      for (const VerifiedPair& verified : result.verified)
        counts[images(verified.pair)].second = static_cast<int>(verified.inliers.size());
    };
    const Device each = device().is_cuda() ? device() : Device::cpu(1);
    PairPool pool(kRules, {std::vector(workers, each), memory_limit}, source, keep, {});
    for (Tile&& tile : tiles_of(Band{kImages, kImages}, 3)) pool.submit(std::move(tile));
    pool.drain();
    return counts;
  }

  std::vector<Features> features;
  Counts expected;
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Pooling);

TEST_P(Pooling, EachPairGetsItsLoneResultInAnyMemory) {
  std::atomic<int> loads = 0;
  EXPECT_EQ(run(1, 0, [&](int) { ++loads; }), expected);
  EXPECT_EQ(loads.exchange(0), kImages);

  const std::size_t least =
      PairLane(kRules, device()).bytes_for(1) + 2 * ResidentImages::bytes_each(kRows);
  EXPECT_EQ(run(2, 2 * least, [&](int) { ++loads; }), expected);
  EXPECT_GT(loads, 2 * kImages);
  EXPECT_EQ(run(1, 2 * least, [](int) {}), expected);
  EXPECT_THAT([&] { run(1, least - 1, [](int) {}); },
              throws_naming<OutOfMemory>(std::to_string(least)));
}

TEST_P(Pooling, ATileThatFailsOnOneDeviceIsDoneOnAnother) {
  std::atomic<int> loads = 0;
  EXPECT_EQ(run(2, 0,
                [&](int) {
                  if (++loads == 5) throw CudaError("injected", kLaunchFailure);
                }),
            expected);
}

TEST_P(Pooling, AnErrorThatNoDeviceEscapesEndsTheWork) {
  const auto fail = [](int image) {
    if (image == 4) throw FileError("scene.db", "injected");
  };
  EXPECT_THAT([&] { run(2, 0, fail); }, throws_naming<FileError>("injected"));
}

}  // namespace
}  // namespace cudasift::test
