// Pooling, affine shapes and tilted views: what they gain, and that every call agrees on them.

#include <algorithm>
#include <ranges>

#include <opencv2/imgproc.hpp>

#include <cudasift/dispatcher.hpp>
#include <cudasift/estimator.hpp>
#include <cudasift/presets.hpp>

#include "drawing/outline.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

using Quality = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Quality);

const Options kPooled{.root_sift = true, .pooling = true};
const Options kShaped{.root_sift = true, .affine_shapes = true};
const Options kTilted{.tilts = true};
const Options kAll{.pooling = true, .affine_shapes = true, .tilts = true};

// The image as a camera sees it from the side, with its centre kept.
struct Slanted {
  Slanted(const cv::Mat& image, double tilt, double degrees) {
    constexpr int kFiner = 6;
    const cv::Vec2d along(std::cos(degrees * CV_PI / 180), std::sin(degrees * CV_PI / 180));
    const cv::Matx22d squeeze = cv::Matx22d::eye() + (1 / tilt - 1) * along * along.t();
    const cv::Vec2d centre(image.cols / 2.0, image.rows / 2.0);
    const cv::Vec2d shift = centre - squeeze * centre;
    truth = {
        squeeze(0, 0), squeeze(0, 1), shift[0], squeeze(1, 0), squeeze(1, 1), shift[1], 0, 0, 1};
    const double half = (kFiner - 1) / 2.0;
    cv::warpPerspective(image, pixels,
                        cv::Matx33d(kFiner, 0, half, 0, kFiner, half, 0, 0, 1) * truth,
                        image.size() * kFiner, cv::INTER_LINEAR, cv::BORDER_CONSTANT, 128);
    cv::resize(pixels, pixels, image.size(), 0, 0, cv::INTER_AREA);
  }

  cv::Mat pixels;
  cv::Matx33d truth;
};

int correct_matches(const cv::Mat& image, const Slanted& view, Device device,
                    const Options& options) {
  const Features a = extract(image, device, options);
  const Features b = extract(view.pixels, device, options);
  return static_cast<int>(
      std::ranges::count_if(Matcher({}, device).match(a, b), [&](const Match& match) {
        const Keypoint& from = a.keypoints[match.query];
        const Keypoint& to = b.keypoints[match.train];
        return cv::norm(demo::transfer(view.truth, {from.x, from.y}) - cv::Point2d(to.x, to.y)) < 3;
      }));
}

// The ratio of a shape's axes.
double elongation(const Shape& shape) {
  cv::Vec2d axes;
  cv::SVD::compute(cv::Matx22d(shape.xx, shape.xy, shape.yx, shape.yy), axes);
  return axes[0] / axes[1];
}

TEST_P(Quality, PoolingKeepsTheKeypointsAndMatchesMore) {
  const Features pooled = extract(photograph(), device(), kPooled);
  EXPECT_EQ(pooled.keypoints, extract(photograph(), device()).keypoints);
  EXPECT_TRUE(pooled.shapes.empty());
  const Slanted view(photograph(), 1.6, 40);
  EXPECT_GT(correct_matches(photograph(), view, device(), kPooled),
            correct_matches(photograph(), view, device(), {.root_sift = true}));
}

TEST_P(Quality, ShapesUndoASlant) {
  const Slanted view(photograph(), 2.2, 120);
  EXPECT_GT(correct_matches(photograph(), view, device(), kShaped),
            2 * correct_matches(photograph(), view, device(), {.root_sift = true}));
}

TEST_P(Quality, AShapeLiesAlongItsBlob) {
  const cv::Vec2f along(std::cos(0.5F), std::sin(0.5F));
  cv::Mat1b image(120, 120);
  image.forEach([&](std::uint8_t& pixel, const int* place) {
    const cv::Vec2f offset(place[1] - 60.F, place[0] - 60.F);
    const float u = offset.dot(along) / 8;
    const float v = offset.dot({-along[1], along[0]}) / 4;
    pixel = cv::saturate_cast<std::uint8_t>(255 * std::exp(-(u * u + v * v) / 2));
  });
  const Features blob = best(extract(image, device(), kShaped), 1);
  ASSERT_EQ(blob.size(), 1U);
  const auto [xx, xy, yx, yy] = blob.shapes[0];
  EXPECT_EQ(xy, 0) << "the vertical stays upright";
  EXPECT_NEAR(std::atan2(2 * xx * yx, xx * xx - yx * yx - yy * yy) / 2, 0.5, 0.03);
  const double blur = blob.keypoints[0].size / 2;
  const double blurred = std::hypot(8, blur) / std::hypot(4, blur);
  EXPECT_LT(elongation(blob.shapes[0]), blurred) << "a shape is drawn a little towards round";
  EXPECT_GT(elongation(blob.shapes[0]), 0.9 * blurred);
}

TEST_P(Quality, AnyPixelsGiveFiniteShapesWithinTheLimit) {
  cv::Mat1f spoilt;
  blurred_noise({90, 70}).convertTo(spoilt, CV_32F);
  spoilt.colRange(20, 24) = NAN;
  spoilt.rowRange(40, 42) = 1e30;
  cv::Mat streaks;
  cv::resize(blurred_noise({90, 8}), streaks, {90, 160});
  const Options options = options_with(&Options::edge_threshold, 1e6F, kShaped);
  for (const cv::Mat& image : {cv::Mat(spoilt), streaks, checkerboard()}) {
    const Features features = Extractor(options, device()).extract(image_view(image, 255));
    ASSERT_GT(features.size(), 0U);
    EXPECT_TRUE(are_well_formed(features, image.size()));
    EXPECT_LT(std::ranges::max(features.shapes | std::views::transform(elongation)), 6.01);
  }
}

TEST_P(Quality, GivenKeypointsThatSeeNothingGetZeros) {
  Extractor extractor({.pooling = true, .affine_shapes = true}, device());
  const std::vector<Keypoint> useless{{NAN, 5, 4}, {5, 5, 0}, {5, 5, 4, INFINITY}, {-900, -900, 4}};
  for (const Descriptor& descriptor : extractor.describe(image_view(photograph()), useless))
    EXPECT_EQ(descriptor, Descriptor{});
  for (const cv::Mat1b& flat : {cv::Mat1b(1, 1, 7), cv::Mat1b(40, 1, 7), cv::Mat1b(40, 50, 200)})
    EXPECT_EQ(extractor.describe(image_view(flat), {{0, 0, 9}})[0], Descriptor{});
  EXPECT_NE(extractor.describe(image_view(photograph()), {{-3, 400, 300}})[0], Descriptor{});
}

TEST_P(Quality, SlowSteepFindsAHomographyAtAnyTilt) {
  const auto [options, matching] = preset("steep");
  const Features a = extract(photograph(), device(), options);
  const auto fit_to = [&](const cv::Mat& pixels) {
    const Features b = extract(pixels, device(), options);
    return Estimator(Model::homography, {}, device())
        .fit(a, b, Matcher(matching, device()).match(a, b));
  };
  for (const auto& [tilt, degrees] : {std::pair{2.0, 18.0}, {3.4, 100.0}, {5.76, 55.0}}) {
    const Slanted view(photograph(), tilt, degrees);
    const std::optional<Fit> fit = fit_to(view.pixels);
    ASSERT_TRUE(fit) << tilt;
    EXPECT_LT(demo::corner_error(cv::Matx33d(fit->b_from_a.data()), view.truth, view.pixels.size()),
              3);
  }
  EXPECT_FALSE(fit_to(blurred_noise({240, 200}, 1, 2)));
}

TEST_P(Quality, TiltsBeginWithThePlainFeaturesAndHonourTheMask) {
  for (const cv::Size size : {cv::Size(150, 90), cv::Size(70, 160)}) {
    const cv::Mat image = blurred_noise(size, 1, 2.5);
    const cv::Mat1b mask = blurred_noise(size, 2, 6) > 110;
    Features plain = Extractor({}, device()).extract(image_view(image), mask_view(mask));
    for (Keypoint& keypoint : plain.keypoints) keypoint.octave = 0;
    plain.shapes.resize(plain.size());

    const Features all = Extractor(kTilted, device()).extract(image_view(image), mask_view(mask));
    EXPECT_TRUE(are_well_formed(all, size));
    EXPECT_GT(all.size(), 3 * plain.size());
    std::size_t row = 0;
    EXPECT_TRUE(
        same_bytes(filtered(all, [&](const Keypoint&) { return row++ < plain.size(); }), plain));
    for (const Keypoint& k : all.keypoints) ASSERT_NE(mask(cvRound(k.y), cvRound(k.x)), 0) << k;
  }
}

TEST_P(Quality, TiltsTakeTheSmallestImagesAndAnyBelowTheReservation) {
  Extractor extractor(kTilted, device());
  extractor.reserve(65, 65);
  const DeviceFeatures output(4'000, device());
  for (const cv::Size size : {cv::Size(1, 1), {65, 1}, {2, 65}, {64, 65}, {65, 64}}) {
    const cv::Mat image = blurred_noise(size, 1, 2);
    extractor.extract_async(image_view(image), output);
    EXPECT_TRUE(same_bytes(output.download(), extract(image, device(), kTilted))) << size;
  }
}

TEST_P(Quality, EveryCallGivesOneResultAndIsFreeOfRaces) {
  const cv::Mat image = blurred_noise({70, 48}, 3, 2);
  const ImageView view = image_view(image);
  for (const Options& options : {kPooled, kShaped, kAll}) {
    SCOPED_TRACE(options);
    Extractor extractor(options, device());
    const Features all = extractor.extract(view);
    ASSERT_GT(all.size(), 10U);
    EXPECT_EQ(all.recipe.has_twins, options.tilts);
    EXPECT_TRUE(same_bytes(extractor.extract_batch({view, view})[1], all));
    DeviceFeatures output(7, device());
    extractor.reserve(image.cols, image.rows);
    extractor.extract_async(view, output);
    EXPECT_TRUE(same_bytes(sorted(output.download()), best(all, 7)));
    EXPECT_EQ(output.counts().found, all.size());
    EXPECT_EQ(output.counts().status, Status::truncated);
    extractor.extract_into(view, {}, output);
    EXPECT_TRUE(same_bytes(output.download(), all));
  }
}

TEST_P(Quality, SlowTiltsKeepTheirBytesUnderACapAndAMemoryLimit) {
  // So dense that the lists overflow at first.
  const cv::Mat image = blurred_noise({150, 1'100}, 1, 0.8);
  const cv::Mat mask = blurred_noise(image.size(), 2, 9) > 60;
  Options options = options_with(&Options::contrast_threshold, 0.001F, kTilted);
  options.sigma = 1.2F;
  const auto run = [&] {
    return Extractor(options, device()).extract(image_view(image), mask_view(mask));
  };
  const Features all = run();
  EXPECT_EQ(Extractor(options, device()).detect(image_view(image), mask_view(mask)), all.keypoints);
  options.max_features = 900;
  const Features capped = run();
  EXPECT_TRUE(same_bytes(sorted(capped), best(all, 900)));

  options.memory_limit = 12 << 20;
  EXPECT_TRUE(same_bytes(run(), capped));
  options.max_features = 0;
  EXPECT_TRUE(same_bytes(
      Dispatcher(options, {device()}).submit({image_view(image), mask_view(mask), {}}).get(), all));
  options.memory_limit = 1 << 20;
  EXPECT_THAT(run, throws_naming<OutOfMemory>("150x1100", "needs at least"));
}

TEST(QualityOnCpu, WhatTiltsCannotDoIsRefused) {
  EXPECT_THAT([] { Extractor({.upright = true, .tilts = true}, Device::cpu()); },
              throws_naming("upright", "tilts"));
  EXPECT_THAT(
      [] { Extractor(kTilted, Device::cpu()).describe(image_view(photograph()), {{9, 9, 4}}); },
      throws_naming("tilts"));
  EXPECT_THAT([] { preset("best"); }, throws_naming("'best'", "opencv, colmap, quality, steep"));
}

using QualityOnGpu = OnGpu;

TEST_F(QualityOnGpu, SlowResultsAreThoseOfTheCpu) {
  for (const Options& options : {kPooled, kShaped, kAll}) {
    const demo::Parity parity = demo::measure_parity(extract(photograph(), device(), options),
                                                     extract(photograph(), Device::cpu(), options));
    EXPECT_TRUE(parity.holds()) << options << ": " << parity;
  }
}

}  // namespace
}  // namespace cudasift::test
