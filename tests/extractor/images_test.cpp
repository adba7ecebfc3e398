// Every size, layout and type of image.

#include <cmath>

#include <opencv2/imgproc.hpp>

#include "bench/opencv_sift.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

using Images = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Images);

cv::Mat converted(const cv::Mat& image, int depth, double factor) {
  cv::Mat result;
  image.convertTo(result, depth, factor);
  return result;
}

cv::Mat recoloured(const cv::Mat& image, cv::ColorConversionCodes code) {
  cv::Mat result;
  cv::cvtColor(image, result, code);
  return result;
}

void add_blob(cv::Mat1b& image, cv::Point2d centre, double sigma, double height) {
  image.forEach([&](std::uint8_t& pixel, const int* at) {
    const double distance = cv::norm(cv::Point2d(at[1], at[0]) - centre) / sigma;
    pixel = cv::saturate_cast<std::uint8_t>(pixel + height * std::exp(-distance * distance / 2));
  });
}

TEST_P(Images, TinyOnesGiveOpenCvsCount) {
  Extractor extractor({}, device());
  for (const cv::Size size : {cv::Size(1, 1), {1, 500}, {500, 1}, {7, 7}, {14, 14}}) {
    ASSERT_GT(extractor.extract(image_view(blurred_noise({64, 64}))).size(), 0);
    const cv::Mat image = blurred_noise(size);
    EXPECT_TRUE(has_parity(extractor.extract(image_view(image)), demo::opencv_extract(image)))
        << size;
  }
}

TEST_P(Images, FlatOnesGiveNothingAfterATexturedOne) {
  Extractor extractor({}, device());
  for (const std::uint8_t level : {0, 128, 255}) {
    ASSERT_GT(extractor.extract(image_view(blurred_noise({160, 120}))).size(), 0);
    EXPECT_EQ(extractor.extract(image_view(cv::Mat1b(120, 160, level))).size(), 0) << +level;
  }
}

TEST_P(Images, AnUnalignedViewGivesTheBytesOfItsPackedCopy) {
  const cv::Mat grey = photograph()(cv::Rect(5, 3, 333, 217));
  const cv::Mat colour = colour_photograph()(cv::Rect(5, 3, 333, 217));
  Extractor extractor({}, device());
  for (const cv::Mat& packed :
       {grey.clone(), colour.clone(), converted(grey, CV_16U, 1), converted(colour, CV_32F, 1)}) {
    ImageView view = image_view(packed, 255);
    const Features expected = extractor.extract(view);
    ASSERT_GT(expected.size(), 100);

    // One byte before the pixels, and an odd pitch. The buffer ends with the last pixel.
    const cv::Mat rows(packed.rows, static_cast<int>(packed.step), CV_8U, packed.data);
    view.pitch = (rows.cols + 6) | 1;
    cv::Mat1b bytes(1, static_cast<int>(1 + view.pitch * (rows.rows - 1) + rows.cols), 0xFF);
    rows.copyTo(cv::Mat(rows.size(), CV_8U, bytes.data + 1, view.pitch));
    for (const Memory memory : {Memory::host, Memory::pinned, Memory::device, Memory::managed}) {
      const Buffer buffer = copy_to(bytes, device(), memory);
      view.data = buffer.as<std::uint8_t>() + 1;
      view.memory = buffer.memory();
      EXPECT_TRUE(same_bytes(extractor.extract(view), expected))
          << cv::typeToString(packed.type()) << " in memory " << static_cast<int>(memory);
    }
  }
}

TEST_P(Images, ColourGivesTheBytesOfOpenCvsGrey) {
  Extractor extractor({}, device());
  for (const cv::Mat& bgr : {colour_photograph(), converted(colour_photograph(), CV_16U, 257)}) {
    const Features expected = extractor.extract(image_view(recoloured(bgr, cv::COLOR_BGR2GRAY)));
    for (const auto& [channels, pixels] : {std::pair{Channels::bgr, bgr},
                                           {Channels::rgb, recoloured(bgr, cv::COLOR_BGR2RGB)},
                                           {Channels::bgra, recoloured(bgr, cv::COLOR_BGR2BGRA)},
                                           {Channels::rgba, recoloured(bgr, cv::COLOR_BGR2RGBA)}}) {
      ImageView view = image_view(pixels);
      view.channels = channels;
      EXPECT_TRUE(same_bytes(extractor.extract(view), expected))
          << cv::typeToString(pixels.type()) << " as channels " << static_cast<int>(channels);
    }
  }
}

TEST_P(Images, FloatColourHasParityWithOpenCvsGrey) {
  Extractor extractor({}, device());
  const cv::Mat bgr = converted(colour_photograph(), CV_32F, 1.0 / 255);
  EXPECT_TRUE(has_parity(extractor.extract(image_view(bgr, 1)),
                         extractor.extract(image_view(recoloured(bgr, cv::COLOR_BGR2GRAY), 1))));
}

TEST_P(Images, DeepPixelsHaveParityWithEightBits) {
  Extractor extractor({}, device());
  const cv::Mat image = photograph();
  const Features expected = extractor.extract(image_view(image));
  EXPECT_TRUE(has_parity(extractor.extract(image_view(converted(image, CV_16U, 257))), expected));
  for (const auto& [depth, white] :
       {std::pair{CV_16U, 4080.0F}, {CV_32F, 1.0F}, {CV_32F, 1e-6F}, {CV_32F, 1e9F}}) {
    const cv::Mat deep = converted(image, depth, white / 255.0);
    EXPECT_TRUE(has_parity(extractor.extract(image_view(deep, white)), expected)) << white;
  }
}

TEST_P(Images, NonFinitePixelsGiveOnlyFiniteFeatures) {
  Extractor extractor({}, device());
  const cv::Mat1f clean = blurred_noise({200, 150});
  const Features expected = extractor.extract(image_view(clean, 255));
  for (const float poison : {NAN, INFINITY, -INFINITY, 3e38F, 1e20F}) {
    cv::Mat1f image = clean.clone();
    image(0, 0) = image(75, 100) = image(149, 199) = poison;
    image(cv::Rect(30, 90, 9, 9)) = -poison;
    EXPECT_TRUE(are_well_formed(extractor.extract(image_view(image, 255)), image.size())) << poison;
  }
  EXPECT_EQ(extractor.extract(image_view(cv::Mat1f(150, 200, NAN), 255)).size(), 0);
  EXPECT_TRUE(same_bytes(extractor.extract(image_view(clean, 255)), expected));
}

TEST_P(Images, ABlobIsFoundWhereItIs) {
  cv::Mat1b image(160, 200, 20);
  add_blob(image, {100, 80}, 4, 200);
  for (const bool doubled : {true, false}) {
    const Features features =
        extract(image, device(), options_with(&Options::double_image, doubled));
    const auto on_blob = [](const Keypoint& k) { return std::hypot(k.x - 100, k.y - 80) <= 0.05; };
    EXPECT_GT(filtered(features, on_blob).size(), 0) << "doubled: " << doubled;
  }
}

TEST_P(Images, BlobsCutByTheBorderGiveWellFormedFeatures) {
  cv::Mat1b image = blurred_noise({201, 163}) / 2;
  for (const cv::Point2d centre : {cv::Point2d(0, 0), {3, 80}, {100, 161}, {198, 2}, {204, 100}}) {
    add_blob(image, centre, 6, 120);
  }
  const Features features = extract(image, device());
  EXPECT_TRUE(are_well_formed(features, image.size()));
  EXPECT_TRUE(has_parity(features, demo::opencv_extract(image)));
}

TEST_P(Images, SlowLongStripsHaveParity) {
  const cv::Mat wide = blurred_noise({70'000, 64}, 1, 3);
  for (const cv::Mat& strip : {wide, cv::Mat(wide.t())}) {
    EXPECT_TRUE(has_parity(extract(strip, device()), demo::opencv_extract(strip))) << strip.size();
  }
}

// OpenCV would need 25 GB here. A photograph on grey must instead give the same features in the
// corners of a huge canvas as on a small one. The shifts keep the phase of every octave compared.
TEST_P(Images, SlowHundredMegapixelsAreNotShrunk) {
  const cv::Size huge(12'000, 9'000);
  // Whole where a card has the room, and in stripes on the CPU.
  const std::size_t limit = device().is_cuda() ? 0 : std::size_t{2} << 30;
  Extractor extractor(options_with(&Options::memory_limit, limit), device());
  const cv::Mat tile = photograph();
  const cv::Rect place({256, 256}, tile.size());
  const auto features_at = [&](const Features& features, cv::Point shift) {
    Features found = filtered(features, [&](const Keypoint& k) {
      return k.size < 20 && cv::Rect2f(place + shift).contains(cv::Point2f(k.x, k.y));
    });
    for (Keypoint& k : found.keypoints) {
      k.x -= shift.x;
      k.y -= shift.y;
    }
    return found;
  };

  const cv::Mat1b small(1024, 1024, 128);
  tile.copyTo(small(place));
  const Features expected = features_at(demo::opencv_extract(small), {0, 0});
  ASSERT_GT(expected.size(), 100);

  const cv::Mat1b canvas(huge, 128);
  const std::array<cv::Point, 4> shifts{{{0, 0}, {11'008, 0}, {0, 8'192}, {11'008, 8'192}}};
  for (const cv::Point shift : shifts) tile.copyTo(canvas(place + shift));
  const Features features = extractor.extract(image_view(canvas));
  for (const cv::Point shift : shifts) {
    EXPECT_TRUE(has_parity(features_at(features, shift), expected)) << shift;
  }
}

}  // namespace
}  // namespace cudasift::test
