// Captured graphs beside waiting calls.

#include "matching/scenes.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

using CaptureOnGpu = OnGpu;

TEST_F(CaptureOnGpu, AGraphOutlastsDenserImagesAndLargerReservations) {
  const cv::Mat dense = dot_grid();
  const cv::Mat sparse = blurred_noise(dense.size(), 1, 2);
  const Buffer pixels = copy_to(sparse, device());
  const DeviceFeatures output(2000, device());
  const DeviceStream stream(device());
  Extractor extractor({}, device());
  extractor.reserve(dense.cols, dense.rows, output.capacity());
  const CapturedGraph graph(stream, [&] {
    extractor.extract_async(relocated(image_view(sparse), pixels), output, stream);
  });

  const auto expect_replay = [&] {
    // This would take the place of a workspace that had been freed.
    const std::vector<std::uint8_t> zeros(
        extractor.workspace_bytes(dense.cols, dense.rows, output.capacity()));
    const Buffer bystander = copy_to(cv::Mat(zeros), device());
    graph.launch(stream);
    EXPECT_TRUE(same_bytes(output.download(stream), extract(sparse, device())));
    std::vector<std::uint8_t> afterwards(zeros.size());
    bystander.read(afterwards.data(), afterwards.size());
    EXPECT_TRUE(afterwards == zeros);
  };
  EXPECT_GT(extractor.extract(image_view(dense)).size(), output.capacity());
  expect_replay();
  extractor.reserve(4 * dense.cols, dense.rows);
  expect_replay();
}

TEST_F(CaptureOnGpu, EveryWaitingCallIsRefusedAndTheCaptureGoesOn) {
  const cv::Mat image = photograph();
  const Buffer pixels = copy_to(image, device());
  const ImageView view = relocated(image_view(image), pixels);
  const DeviceStream stream(device());
  Extractor extractor({}, device());
  Matcher matcher({}, device());
  HomographyEstimator estimator({}, device());
  DeviceFeatures features(0, device());
  extractor.extract_into(view, {}, features, stream);
  const DeviceMatches matches(features.capacity(), device());
  matcher.reserve(features.capacity(), features.capacity());

  const auto is_refused = throws_naming("cannot be captured");
  const CapturedGraph graph(stream, [&] {
    EXPECT_THAT([&] { extractor.extract(view, stream); }, is_refused);
    EXPECT_THAT([&] { extractor.extract_into(view, {}, features, stream); }, is_refused);
    EXPECT_THAT([&] { extractor.describe_into(view, features, stream); }, is_refused);
    EXPECT_THAT([&] { matcher.match(features, features, stream); }, is_refused);
    EXPECT_THAT([&] { matcher.neighbours(features, features, stream); }, is_refused);
    EXPECT_THAT([&] { estimator.homography(features, features, matches, stream); }, is_refused);
    EXPECT_THAT([&] { features.download(stream); }, is_refused);
    matcher.match_async(features, features, matches, stream);
  });
  graph.launch(stream);
  EXPECT_EQ(matches.download(stream), matcher.match(features, features, stream));
}

}  // namespace
}  // namespace cudasift::test
