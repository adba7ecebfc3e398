// Deep pixels that come with no levels.

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

cv::Mat scaled(const cv::Mat& image, int depth, double gain, double offset = 0) {
  cv::Mat result;
  image.convertTo(result, depth, gain, offset);
  return result;
}

class DeepPixels : public OnEachDevice {
 protected:
  Features extract(const ImageView& image, const Options& options = {}) const {
    return Extractor(options, device()).extract(image);
  }

  // Enough of it is black and white for the robust range to be the whole.
  const cv::Mat scene = scaled(blurred_noise({320, 240}, 1, 2), CV_8U, 2, -128);
};
CUDASIFT_SUITE_ON_EACH_DEVICE(DeepPixels);

TEST_P(DeepPixels, AnyGainAndPedestalGiveTheScene) {
  const Features expected = extract(image_view(scene));
  for (const cv::Mat& deep :
       {scaled(scene, CV_16U, 16), scaled(scene, CV_16U, 4, 29'000),
        scaled(scene, CV_16S, 8, -1000), scaled(scaled(scene, CV_64F, 1), CV_32S, 1, -2e9),
        scaled(scene, CV_32F, 1.0 / 255), scaled(scene, CV_32F, 1e-20),
        scaled(scene, CV_32F, 0.125, -300)}) {
    EXPECT_TRUE(has_parity(extract(image_view(deep)), expected)) << cv::typeToString(deep.type());
  }
  // As signed numbers, these would wrap round in the middle.
  cv::Mat1i bits(scene.size());
  std::transform(scene.begin<std::uint8_t>(), scene.end<std::uint8_t>(), bits.begin(),
                 [](unsigned grey) { return INT32_MAX - 100 + grey; });
  EXPECT_TRUE(has_parity(extract({bits.data, bits.cols, bits.rows, 0, Depth::u32}), expected));
}

TEST_P(DeepPixels, FaultyPixelsLeaveTheLevelsAlone) {
  cv::Mat1w frame = scaled(scene, CV_16U, 1, 1800);
  for (int i = 0; i < 200; ++i) frame(i * 37 % frame.rows, i * 101 % frame.cols) = 65'535;
  frame(cv::Rect(50, 50, 4, 4)) = 65'535;
  frame.col(100) = 0;
  EXPECT_THAT(image_levels(image_view(frame)), testing::FieldsAre(1800, 2055));
  ImageView given = image_view(frame, 2055);
  given.black_level = 1800;
  EXPECT_TRUE(same_bytes(extract(image_view(frame)), extract(given)));
}

TEST_P(DeepPixels, SixteenBitsThatSpanAQuarterKeepTheirScale) {
  const cv::Mat wide = scaled(scene, CV_16U, 65, 9000);
  EXPECT_TRUE(same_bytes(extract(image_view(wide)), extract(image_view(wide, 65'535))));
  EXPECT_THAT(image_levels(image_view(scaled(scene, CV_16U, 64))), testing::FieldsAre(0, 64 * 255));
}

TEST_P(DeepPixels, AGivenBlackLevelHoldsAndWhiteIsStillFound) {
  const cv::Mat frame = scaled(scene, CV_16U, 4, 29'000);
  ImageView view = image_view(frame);
  view.black_level = 28'000;
  EXPECT_THAT(image_levels(view), testing::FieldsAre(28'000, 30'020));
  const Features found = extract(view);
  view.white_level = 30'020;
  EXPECT_TRUE(same_bytes(found, extract(view)));
}

TEST_P(DeepPixels, TheDeviceFindsTheHostsLevelsAndIsFreeOfRaces) {
  cv::RNG random(1);
  for (const int type : {CV_16UC1, CV_16SC3, CV_32SC1, CV_32FC1, CV_32FC4}) {
    const cv::Mat grey = blurred_noise({random.uniform(40, 90), random.uniform(40, 90)}, type, 2);
    cv::Mat image;
    cv::merge(
        std::vector(CV_MAT_CN(type), scaled(grey, CV_MAT_DEPTH(type), random.uniform(1, 40), 500)),
        image);
    if (type == CV_32FC1) image.colRange(0, 9) = NAN;
    const Buffer pixels = copy_to(image, device());
    ImageView given = image_view(image);
    const Levels levels = image_levels(given);
    given.black_level = levels.black;
    given.white_level = levels.white;
    EXPECT_GT(extract(given).size(), 0);
    EXPECT_TRUE(same_bytes(extract(relocated(image_view(image), pixels)), extract(given))) << type;
  }
}

TEST_P(DeepPixels, StripesKeepTheSameBytes) {
  cv::Mat tall = scaled(blurred_noise({200, 1500}, 1, 2), CV_16U, 3, 700);
  tall.rowRange(0, 500) *= 2;  // A stripe's own range would differ from the whole's.
  const Features expected = extract(image_view(tall));
  const Options options = options_with(
      &Options::memory_limit, Extractor({}, device()).workspace_bytes(tall.cols, tall.rows) / 2);
  for (const Memory memory : {Memory::host, Memory::pinned, Memory::device}) {
    const Buffer pixels =
        memory == Memory::host ? copy_to(tall, Device::cpu()) : copy_to(tall, device(), memory);
    EXPECT_TRUE(same_bytes(extract(relocated(image_view(tall), pixels), options), expected));
  }
}

TEST_P(DeepPixels, AnImageWithNoRangeHasNoFeatures) {
  for (const cv::Size size : {cv::Size(1, 1), {64, 48}}) {
    for (const double value : {0.0, -7.0, 1e30, double{NAN}, double{INFINITY}}) {
      EXPECT_EQ(extract(image_view(cv::Mat(size, CV_32F, value))).size(), 0) << value;
    }
  }
}

}  // namespace
}  // namespace cudasift::test
