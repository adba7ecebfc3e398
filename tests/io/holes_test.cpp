// Holes in pictures, and files that are masks.

#include <cfloat>

#include <png.h>
#include <opencv2/features2d.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "reading.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

cv::Mat with_left(const cv::Mat& image, double value) {
  return image.clone().setTo(cv::Scalar::all(value), ~right_half());
}

// The left is masked and filled from the right, which keeps its values.
testing::AssertionResult has_hole_on_the_left(const std::string& bytes, const cv::Mat& whole,
                                              double tolerance = 0) {
  const Image image = file_of(bytes).decode();
  if (auto masked = same(mask_of(image), right_half()); !masked) return masked << " in the mask";
  double least = 0;
  double most = 0;
  cv::minMaxLoc(whole, &least, &most);
  const cv::Mat far_side = pixels_of(image).col(0);
  if (!cv::checkRange(far_side, true, nullptr, (3 * least + most) / 4, (least + 3 * most) / 4)) {
    return testing::AssertionFailure() << "the hole is not filled";
  }
  return same(pixels_of(image), whole, tolerance, right_half());
}

cv::Mat mask_in(const std::string& bytes) { return pixels_of(file_of(bytes).decode_mask()); }

TEST(Holes, TransparentPixels) {
  const cv::Mat grey = with_left(scene(), 0);
  const cv::Mat pair = merged({grey, right_half()});
  const cv::Mat rgba = merged({grey, grey, pair});
  for (const std::string& bytes :
       {png(pair, PNG_COLOR_TYPE_GA, 8, true), encoded(".png", rgba), webp({rgba}),
        tiff({{pair, kGrey, {}, extra_samples({EXTRASAMPLE_UNASSALPHA})}}),
        tiff({{rgba, PHOTOMETRIC_RGB, {}, extra_samples({EXTRASAMPLE_ASSOCALPHA})}}),
        tiff({{rgba, PHOTOMETRIC_RGB, {}, extra_samples({EXTRASAMPLE_UNSPECIFIED})}}),
        tiff({{grey},
              {right_half() / 255,
               PHOTOMETRIC_MASK,
               {{TIFFTAG_SUBFILETYPE, FILETYPE_MASK}, {TIFFTAG_BITSPERSAMPLE, 1}}}})}) {
    EXPECT_TRUE(has_hole_on_the_left(bytes, scene()));
  }
  EXPECT_TRUE(has_hole_on_the_left(avif({pair}), scene(), 6));
  EXPECT_TRUE(
      has_hole_on_the_left(encoded(".png", scaled(rgba, CV_16U, 1)), scaled(scene(), CV_16U, 1)));
  const cv::Mat not_black = cv::max(scene(), 1);
  EXPECT_TRUE(has_hole_on_the_left(png(with_left(not_black, 0), PNG_COLOR_TYPE_GRAY, 8, false,
                                       png_chunk("tRNS", big_endian(0, 2))),
                                   not_black));
}

TEST(Holes, APremultipliedEdgeIsNoDarkRim) {
  cv::Mat alpha = right_half();
  alpha.col(48) = 51;
  const cv::Mat pair = merged({scene().mul(alpha, 1 / 255.0), alpha});
  EXPECT_TRUE(has_hole_on_the_left(
      tiff({{pair, kGrey, {}, extra_samples({EXTRASAMPLE_ASSOCALPHA})}}), scene(), 3));
}

TEST(Holes, NoDataValues) {
  const cv::Mat real = scaled(scene(), CV_32F, 0.5, 300);
  const cv::Mat heights = scaled(scene(), CV_16S, 3, -100);
  const cv::Mat not_black = cv::max(scene(), 1);
  for (const double value : {NAN, INFINITY}) {
    EXPECT_TRUE(
        has_hole_on_the_left(tiff({{with_left(real, value), kGrey, {}, no_data("nan")}}), real));
  }
  EXPECT_TRUE(has_hole_on_the_left(
      tiff({{with_left(real, -FLT_MAX), kGrey, {}, no_data("-3.40282e+38")}}), real));
  EXPECT_TRUE(has_hole_on_the_left(
      tiff({{with_left(heights, -32768), kGrey, {}, no_data("-32768")}}), heights));
  const cv::Mat no_blue = with_left(merged({not_black, not_black, not_black * 0}), 0);
  EXPECT_TRUE(has_hole_on_the_left(tiff({{no_blue, PHOTOMETRIC_RGB, {}, no_data("0")}}),
                                   scaled(not_black, CV_8U, 0.886), 1));
  const TiffPage sparse{with_left(real, 0),
                        kGrey,
                        {{TIFFTAG_TILEWIDTH, 16}, {TIFFTAG_TILELENGTH, 16}},
                        no_data("-9999"),
                        true};
  EXPECT_TRUE(has_hole_on_the_left(tiff({sparse}), real));
}

TEST(Holes, APictureWithNoneHasNoMask) {
  const cv::Mat faint(scene().size(), CV_8U, 1);
  for (const std::string& bytes :
       {jpeg(scene()), encoded(".png", merged({scene(3), faint})),
        tiff({{scaled(scene(), CV_32F, 1), kGrey, {}, no_data("-9999")}}),
        tiff({{merged({scene(3), scene()}), PHOTOMETRIC_RGB, {}, extra_samples({0})}}),
        tiff({{merged({scene(3), faint * 0}), PHOTOMETRIC_RGB, {}, extra_samples({0})}})}) {
    EXPECT_EQ(file_of(bytes).decode().mask_view().data, nullptr);
  }
}

TEST(Holes, APictureOfNothingElseIsFiniteAndAllMasked) {
  for (const cv::Size size : {cv::Size(1, 1), cv::Size(1, 9), cv::Size(33, 20)}) {
    const Image image = file_of(tiff({{cv::Mat1f(size, NAN)}})).decode();
    EXPECT_TRUE(same(pixels_of(image), cv::Mat1f(size, 0.0F)));
    EXPECT_TRUE(same(mask_of(image), cv::Mat1b::zeros(size)));
  }
}

TEST(Holes, TheyTurnWithThePicture) {
  const Image image = file_of(png(merged({scene(), right_half()}), PNG_COLOR_TYPE_GA, 8, false,
                                  png_chunk("eXIf", exif_block({{{TIFFTAG_ORIENTATION, 6}}}))))
                          .decode();
  EXPECT_TRUE(same(mask_of(image), right_half().t()));
}

TEST(Holes, OnePatternOfThemMakesNoMatchesOnUnrelatedGround) {
  const cv::Size size(400, 300);
  cv::Mat pattern;
  cv::GaussianBlur(scene(1, size, 9), pattern, {}, 8);
  const cv::Mat holes = pattern > cv::mean(pattern)[0] + 2;
  const auto matches_in_place = [&](double hole_value) {
    std::array<std::vector<cv::KeyPoint>, 2> points;
    std::array<cv::Mat, 2> descriptors;
    for (const int i : {0, 1}) {
      const cv::Mat ground =
          scaled(scene(1, size, 1 + i), CV_32F, 0.4, 80).setTo(hole_value, holes);
      cv::SIFT::create()->detectAndCompute(scaled(read(tiff({{ground}})), CV_8U, 1), ~holes,
                                           points[i], descriptors[i]);
    }
    std::vector<std::vector<cv::DMatch>> nearest;
    cv::BFMatcher().knnMatch(descriptors[0], descriptors[1], nearest, 2);
    return std::count_if(nearest.begin(), nearest.end(), [&](const auto& two) {
      return two[0].distance < 0.8 * two[1].distance &&
             cv::norm(points[0][two[0].queryIdx].pt - points[1][two[0].trainIdx].pt) < 3;
    });
  };
  EXPECT_GT(matches_in_place(0), 20);
  EXPECT_LE(matches_in_place(NAN), 1);
}

TEST(Masks, WhatIsNotBlackIsKept) {
  for (const std::string& bytes :
       {encoded(".png", right_half()), encoded(".png", right_half() / 255),
        encoded(".png", scaled(right_half(), CV_16U, 1 / 255.0)), encoded(".bmp", right_half()),
        tiff({{with_left(scaled(scene(), CV_32F, 0.001, 0.001), NAN)}})}) {
    EXPECT_TRUE(same(mask_in(bytes), right_half()));
  }
  const Image mask = read_mask(ScratchFolder().add("mask.png", encoded(".png", right_half())));
  EXPECT_THAT(mask.as_mask(), testing::FieldsAre(mask.view().data, 101, 67, 0, Memory::host));
}

TEST(Masks, TheShapeMayBeInTheAlphaOrBesideIt) {
  const cv::Mat white(scene().size(), CV_8U, 255);
  for (const cv::Mat& pair : {merged({white, right_half()}), merged({~white, right_half()}),
                              merged({right_half(), white})}) {
    EXPECT_TRUE(same(mask_in(png(pair, PNG_COLOR_TYPE_GA)), right_half()));
  }
}

TEST(Masks, LossyCompressionAddsNothingOutsideTheShape) {
  cv::Mat circle = cv::Mat1b::zeros(120, 160);
  cv::circle(circle, {80, 60}, 40, 255, cv::FILLED);
  EXPECT_TRUE(same(mask_in(encoded(".jpg", circle, {cv::IMWRITE_JPEG_QUALITY, 50})), circle));
  EXPECT_TRUE(same(mask_in(encoded(".jpg", circle / 4, {cv::IMWRITE_JPEG_QUALITY, 90})), circle));
  EXPECT_TRUE(same(mask_in(encoded(".webp", circle, {cv::IMWRITE_WEBP_QUALITY, 75})), circle));
  EXPECT_TRUE(same(mask_in(avif({circle})), circle));
  EXPECT_TRUE(
      same(mask_in(tiff({{circle, kGrey, {{TIFFTAG_COMPRESSION, COMPRESSION_JPEG}}}})), circle));
}

}  // namespace
}  // namespace cudasift::test
