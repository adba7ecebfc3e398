// Calls that overflow, outgrow their reservation or meet a limit.

#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class Pressure : public OnEachDevice {
 protected:
  static constexpr int kCapacity = 2000;
  const cv::Mat dense = dot_grid();
  const cv::Mat sparse = blurred_noise(dense.size(), 1, 2);
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Pressure);

TEST_P(Pressure, AnOverflowTravelsDownTheChain) {
  const auto names_the_overflow = throws_naming<Error>("reserve");
  for (const bool mutual : {false, true}) {
    Extractor extractor({}, device());
    Matcher matcher({0.8F, mutual}, device());
    HomographyEstimator estimator({}, device());
    extractor.reserve(dense.cols, dense.rows, kCapacity);
    matcher.reserve(kCapacity, kCapacity);
    estimator.reserve(kCapacity);
    const DeviceFeatures a(kCapacity, device());
    const DeviceFeatures b(kCapacity, device());
    const DeviceMatches matches(kCapacity, device());
    const DeviceHomography model(kCapacity, device());
    const auto enqueue = [&](const cv::Mat& first, const cv::Mat& second) {
      for (const auto& [image, output] : {std::pair(first, a.view()), {second, b.view()}}) {
        extractor.extract_async(image_view(image), output);
        // The CPU's lists grow, so there the overflow is planted.
        if (!device().is_cuda() && image.data == dense.data)
          *output.counts = {0, kCapacity, Status::overflow};
      }
      matcher.match_async(a, b, matches);
      estimator.homography_async(a, b, matches, model);
    };

    for (const auto& [first, second] : {std::pair(dense, sparse), {sparse, dense}}) {
      enqueue(first, second);
      EXPECT_THAT([&] { matches.download(); }, names_the_overflow);
      EXPECT_THAT([&] { model.download(); }, names_the_overflow);
      EXPECT_THAT([&] { matcher.match(a, b); }, names_the_overflow);
      EXPECT_THAT([&] { matcher.neighbours(a, b); }, names_the_overflow);
      EXPECT_THAT([&] { estimator.homography(a, b, std::vector<Match>()); }, names_the_overflow);
    }
    enqueue(sparse, sparse);
    EXPECT_TRUE(model.download());
  }
}

TEST_P(Pressure, TheReservationServesAfterAWaitingCallRanOutOfMemory) {
  const std::size_t bytes =
      Extractor({}, device()).workspace_bytes(sparse.cols, sparse.rows, kCapacity);
  Extractor extractor(options_with(&Options::memory_limit, bytes), device());
  extractor.reserve(sparse.cols, sparse.rows, kCapacity);
  EXPECT_THROW(extractor.extract(image_view(cv::repeat(sparse, 4, 40))), OutOfMemory);
  const DeviceFeatures output(kCapacity, device());
  extractor.extract_async(image_view(sparse), output);
  EXPECT_TRUE(same_bytes(output.download(), extract(sparse, device())));
}

TEST_P(Pressure, ResultsStayOnTheDeviceThroughGrowthAndStripes) {
  const cv::Mat tall = blurred_noise({300, 1500}, 1, 2);
  const std::size_t whole = Extractor({}, device()).workspace_bytes(tall.cols, tall.rows);
  const DeviceStream stream(device());
  for (const std::size_t limit : {std::size_t{0}, whole / 2}) {
    Extractor extractor(options_with(&Options::memory_limit, limit), device());
    DeviceFeatures output(0, device());
    for (const cv::Mat& image : {sparse, dense, tall, cv::Mat(cv::Mat1b(20, 20, 9))}) {
      const Buffer pixels = copy_to(image, device());
      const ImageView view = relocated(image_view(image), pixels);
      const Features expected = extract(image, device());
      extractor.extract_into(view, {}, output, stream);
      EXPECT_TRUE(same_bytes(output.download(stream), expected));

      output.upload({expected.keypoints, Descriptors(expected.size())}, stream);
      extractor.describe_into(view, output, stream);
      EXPECT_EQ(output.download(stream).descriptors,
                extractor.describe(image_view(image), expected.keypoints));
    }
  }
}

TEST_P(Pressure, SlowAModelIsFoundAmongManyMatchesWithAHighMinimum) {
  const Scene scene = planar_scene(20'000, 80'000, 1, 0.5, {4000, 3000});
  HomographyOptions options;
  options.min_inliers = 1000;
  const auto model =
      HomographyEstimator(options, device()).homography(scene.a, scene.b, scene.matches);
  ASSERT_TRUE(model);
  EXPECT_LT(corner_error(*model, scene.b_from_a, scene.size), 0.5);
}

}  // namespace
}  // namespace cudasift::test
