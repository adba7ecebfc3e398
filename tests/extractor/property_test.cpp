// Seeded random sizes, layouts and options, which put image edges at every phase of the tiles and
// vectors.

#include "bench/opencv_sift.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

using RandomInput = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(RandomInput);

cv::Mat random_image(cv::RNG& random) {
  const int width = random.uniform(1, 150);
  const int height = random.uniform(1, 150);
  return blurred_noise({width, height}, width * height, random.uniform(0.8, 3.0));
}

Options random_scales(cv::RNG& random) {
  Options options;
  options.layers = random.uniform(1, 7);
  options.sigma = random.uniform(1.0F, 2.0F);
  options.contrast_threshold = random.uniform(0.01F, 0.08F);
  options.edge_threshold = random.uniform(4.0F, 20.0F);
  return options;
}

Options random_options(cv::RNG& random) {
  Options options = random_scales(random);
  options.double_image = random(2) == 0;
  options.upright = random(2) == 0;
  options.root_sift = random(2) == 0;
  options.keep = random(2) == 0 ? Keep::strongest : Keep::largest;
  return options;
}

// Half of them have pooling, shapes or both.
Options random_descriptors(cv::RNG& random) {
  Options options = random_options(random);
  const unsigned choice = random(6);
  options.pooling = choice < 2;
  options.affine_shapes = choice == 1 || choice == 2;
  options.one_per_pixel = choice % 2 == 1;
  return options;
}

// The grey image in any depth and channels, as a part of a larger matrix. White is 255.
cv::Mat in_random_layout(const cv::Mat& grey, cv::RNG& random) {
  const int depth = std::array{CV_8U, CV_16U, CV_32F}[random(3)];
  const int channels = std::array{1, 3, 4}[random(3)];
  cv::Mat pixels;
  cv::merge(std::vector(channels, grey), pixels);
  const cv::Rect place(cv::Point(random.uniform(0, 9), 1), grey.size());
  cv::Mat whole(place.br().y, place.br().x + random.uniform(0, 9), CV_MAKETYPE(depth, channels));
  random.fill(whole, cv::RNG::UNIFORM, 0, 255);
  pixels.convertTo(whole(place), depth);
  return whole(place);
}

// One small image has too few features for a share to mean much, so they are judged side by side.
template <class MakeOptions, class Reference>
void expect_parity_on_random_input(Device device, MakeOptions make_options, Reference reference) {
  Features ours;
  Features theirs;
  const auto append = [](Features& all, Features more, float shift) {
    for (Keypoint& keypoint : more.keypoints) keypoint.x += shift;
    all.keypoints.insert(all.keypoints.end(), more.keypoints.begin(), more.keypoints.end());
    all.descriptors.insert(all.descriptors.end(), more.descriptors.begin(), more.descriptors.end());
  };
  cv::RNG random(1);
  for (int trial = 0; trial < 40; ++trial) {
    const cv::Mat grey = random_image(random);
    const cv::Mat image = in_random_layout(grey, random);
    const Options options = make_options(random);
    append(ours, Extractor(options, device).extract(image_view(image, 255)), 200.0F * trial);
    append(theirs, reference(grey, options), 200.0F * trial);
  }
  ASSERT_GT(theirs.size(), 1'000);
  EXPECT_TRUE(has_parity(ours, theirs));
}

TEST_P(RandomInput, HasParityWithOpenCv) {
  expect_parity_on_random_input(device(), random_scales,
                                [](const cv::Mat& grey, const Options& options) {
                                  return demo::opencv_extract(grey, options);
                                });
}

using RandomInputOnGpu = OnGpu;

TEST_F(RandomInputOnGpu, SlowResultsHaveParityWithTheCpus) {
  expect_parity_on_random_input(device(), random_options,
                                [](const cv::Mat& grey, const Options& options) {
                                  return extract(grey, Device::cpu(), options);
                                });
}

TEST_P(RandomInput, GivesOneResultThroughEveryCall) {
  cv::RNG random(2);
  for (int trial = 0; trial < 40; ++trial) {
    const cv::Mat image = random_image(random);
    const Options options = random_descriptors(random);
    SCOPED_TRACE(testing::Message() << image.size() << ", " << options);

    Extractor extractor(options, device());
    extractor.reserve(150, 150, 10'000);
    const Features all = extractor.extract(image_view(image));
    EXPECT_TRUE(are_well_formed(all, image.size()));
    const std::vector<Keypoint> keypoints = extractor.detect(image_view(image));
    EXPECT_TRUE(
        same_bytes({keypoints, extractor.describe(image_view(image), keypoints), all.shapes}, all));

    const DeviceFeatures output(random.uniform(1, 200), device());
    extractor.extract_async(image_view(image), output);
    EXPECT_TRUE(same_bytes(sorted(output.download()), best(all, output.capacity(), options.keep)));
  }
}

TEST_P(RandomInput, SlowStripesGiveTheBytesOfTheWhole) {
  cv::RNG random(3);
  for (int trial = 0; trial < 30; ++trial) {
    const cv::Size size(random.uniform(40, 200), random.uniform(3'000, 4'000));
    const cv::Mat grey = blurred_noise(size, trial + 1, random.uniform(1.5, 5.0));
    const cv::Mat image = in_random_layout(grey, random);
    const cv::Mat mask = random(2) == 0 ? cv::Mat() : blurred_noise(size, trial + 100) > 120;
    Options options = random_descriptors(random);
    options.max_features = random(2) * random.uniform(1, 300);
    Extractor whole(options, device());
    options.memory_limit =
        whole.workspace_bytes(size.width, size.height) * random.uniform(6, 10) / 10;
    Extractor striped(options, device());
    SCOPED_TRACE(testing::Message()
                 << size << ", " << options << ", limit " << options.memory_limit);

    const ImageView view = image_view(image, 255);
    const Features expected = whole.extract(view, mask_view(mask));
    EXPECT_TRUE(same_bytes(striped.extract(view, mask_view(mask)), expected));
    EXPECT_TRUE(same_bytes(
        {expected.keypoints, striped.describe(view, expected.keypoints), expected.shapes},
        expected));
  }
}

}  // namespace
}  // namespace cudasift::test
