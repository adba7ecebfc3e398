// The stream contract of the matcher and the estimator.

#include <future>

#include <opencv2/imgproc.hpp>

#include <cudasift/extractor.hpp>

#include "bench/views.hpp"
#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/kernels.hpp"
#include "support/photographs.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

constexpr int kFeatureRoom = 6000;

// Everything from two sets of features to a homography, reserved.
struct Chain {
  Chain() {
    matcher.reserve(kFeatureRoom, kFeatureRoom);
    estimator.reserve(kFeatureRoom);
  }

  void enqueue(Stream stream) {
    matcher.match_async(a, b, matches, stream);
    estimator.homography_async(a, b, matches, model, stream);
  }

  DeviceFeatures a{kFeatureRoom, Device::cuda()};
  DeviceFeatures b{kFeatureRoom, Device::cuda()};
  DeviceMatches matches{kFeatureRoom, Device::cuda()};
  DeviceHomography model{kFeatureRoom, Device::cuda()};
  Matcher matcher{{0.8F, true}, Device::cuda()};
  HomographyEstimator estimator{{}, Device::cuda()};
};

class ChainOnGpu : public OnGpu {
 protected:
  static std::optional<Homography> lone_run(const Features& from, const Features& to) {
    const std::vector<Match> matches = Matcher({0.8F, true}, device()).match(from, to);
    return HomographyEstimator({}, device()).homography(from, to, matches);
  }

  Scene scene = planar_scene(400, 300, 1);
  Features a{scene.a, random_descriptors(700, 1)};
  Features b{scene.b, a.descriptors};
};

TEST_F(ChainOnGpu, SlowEnqueuesBehindAHeldStream) {
  const Homography expected = lone_run(a, b).value();
  const OwnedStream stream;
  Chain chain;
  chain.a.upload(a);
  chain.b.upload(b);
  StreamHold hold(stream);
  chain.enqueue(stream);
  EXPECT_TRUE(hold.release());
  EXPECT_EQ(chain.model.download(stream), expected);
}

TEST_F(ChainOnGpu, SlowFinishesWhileTheDefaultStreamIsHeld) {
  Chain chain;
  const auto run = [&] { return chain.estimator.homography(a, b, chain.matcher.match(a, b)); };
  const Homography expected = run().value();
  StreamHold hold(nullptr);
  EXPECT_EQ(run(), expected);
  EXPECT_TRUE(hold.release());
}

TEST_F(ChainOnGpu, FollowsTheCallersKernelAndMovesBetweenStreams) {
  const OwnedStream first;
  const OwnedStream second;
  const Buffer source = demo::copy_to(as_matrix(b.descriptors), device());
  const DeviceMatches other_matches(kFeatureRoom, device());
  Chain chain;
  chain.a.upload(a);
  chain.b.upload({b.keypoints, Descriptors(b.size())});

  launch_copy(chain.b.view().descriptors, source.data(), source.size(), first);
  chain.enqueue(first);
  chain.matcher.match_async(chain.a, chain.a, other_matches, second);
  EXPECT_EQ(other_matches.download(second).size(), a.size());
  EXPECT_EQ(chain.model.download(first), lone_run(a, b).value());
}

TEST_F(ChainOnGpu, ReplaysFromOneGraphOnNewPixels) {
  const cv::Mat reference = photograph();
  const Buffer reference_pixels = demo::copy_to(reference, device());
  Buffer frame_pixels = demo::copy_to(reference, device());
  const OwnedStream stream;
  Chain chain;
  Extractor sift({}, device());
  sift.reserve(reference.cols, reference.rows);
  const CapturedGraph graph(stream, [&] {
    sift.extract_async({reference_pixels.data(), reference.cols, reference.rows}, chain.a, stream);
    sift.extract_async({frame_pixels.data(), reference.cols, reference.rows}, chain.b, stream);
    chain.enqueue(stream);
  });

  Extractor lone({}, device());
  for (const double zoom : {1.1, 0.0, 0.8}) {
    const cv::Matx33d truth(zoom, 0.1, 5, -0.1, zoom, 20, 0, 0, 1);
    cv::Mat frame = cv::Mat::zeros(reference.size(), CV_8U);
    if (zoom > 0) cv::warpPerspective(reference, frame, truth, reference.size());
    frame_pixels.write(frame.data, frame_pixels.size(), 0, stream);
    graph.launch(stream);

    const std::optional<Homography> model = chain.model.download(stream);
    EXPECT_EQ(model,
              lone_run(lone.extract(image_view(reference)), lone.extract(image_view(frame))));
    ASSERT_EQ(model.has_value(), zoom > 0);
    EXPECT_LT(model ? corner_error(*model, truth, reference.size()) : 0, 0.5);
  }
}

// From sets of features to guided matches, with the list of pairs on the device too.
struct PairChain {
  static constexpr int kRows = 700;
  static constexpr int kPairs = 3;

  explicit PairChain(const std::array<SetPair, kPairs>& pairs) {
    list.write(pairs.data(), sizeof pairs);
    matcher.reserve(kRows, kRows, 2);
    verifier.reserve(kRows, 0, 2);
  }

  void enqueue(Stream stream) {
    const PairsView pairs(list.as<SetPair>(), kPairs);
    matcher.match_async(sets, pairs, matches, stream);
    verifier.verify_async(sets, pairs, matches, fits, stream);
    matcher.match_async(sets, pairs, {fits.view().model}, matches, stream);
  }

  Buffer list{kPairs * sizeof(SetPair), Device::cuda()};
  DeviceFeatureSets sets{2, kRows, Device::cuda()};
  DeviceMatchLists matches{kPairs, kRows, Device::cuda()};
  DeviceFits fits{kPairs, kRows, Device::cuda()};
  Matcher matcher{{0.8F, true}, Device::cuda()};
  Verifier verifier{{}, Device::cuda()};
};

TEST_F(ChainOnGpu, ReplaysManyPairsFromOneGraph) {
  const OwnedStream stream;
  PairChain chain({{{0, 1}, {2, 0}, {1, 0}}});  // There is no set 2.
  const CapturedGraph graph(stream, [&] { chain.enqueue(stream); });
  chain.sets.upload(0, a, stream);
  chain.sets.upload(1, b, stream);
  graph.launch(stream);
  const std::vector<Fit> fits = chain.fits.download(stream);
  EXPECT_EQ(fits[0].plane, lone_run(a, b)->b_from_a);
  EXPECT_EQ(fits[1].match_count, 0);
  EXPECT_EQ(fits[2].plane, lone_run(b, a)->b_from_a);
  EXPECT_NEAR(chain.matches.download(stream)[0].size(), fits[0].inlier_count, 1);
}

TEST_F(ChainOnGpu, SlowEnqueuesManyPairsBehindAHeldStream) {
  const OwnedStream stream;
  PairChain chain({{{0, 1}, {0, 0}, {1, 0}}});
  chain.sets.upload(0, a);
  chain.sets.upload(1, b);
  StreamHold hold(stream);
  chain.enqueue(stream);
  EXPECT_TRUE(hold.release());
  EXPECT_EQ(chain.fits.download(stream)[0].verdict, Verdict::planar_or_panoramic);
}

TEST_F(ChainOnGpu, RefusesPageableSets) {
  PairChain chain({});
  const FeatureSetsView sets{nullptr, a.descriptors.data(), nullptr, 350, 2};
  const std::vector<SetPair> pairs{{0, 1}};
  EXPECT_THAT([&] { chain.matcher.match_async(sets, pairs, chain.matches); },
              throws_naming("sets.descriptors", "pageable"));
}

TEST_F(ChainOnGpu, RefusesPageableOutput) {
  Chain chain;
  std::vector<Match> rows(kFeatureRoom);
  std::int32_t count = 0;
  const MatchesView output{rows.data(), &count, kFeatureRoom};
  EXPECT_THAT([&] { chain.matcher.match_async(chain.a, chain.b, output); },
              throws_naming("output.matches", "pageable"));
}

TEST_F(ChainOnGpu, IsRefusedByACpuMatcher) {
  const Chain chain;
  EXPECT_THAT([&] { Matcher({}, Device::cpu()).match(a, chain.b); },
              throws_naming("train", "device memory"));
}

TEST_F(ChainOnGpu, SlowEqualsItsLoneRunOnEightThreads) {
  const Homography expected = lone_run(a, b).value();
  std::vector<std::future<void>> threads(8);
  for (std::future<void>& thread : threads) {
    thread = std::async(std::launch::async, [&] {
      for (int run = 0; run < 10; ++run) EXPECT_EQ(lone_run(a, b), expected);
    });
  }
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace
}  // namespace cudasift::test
