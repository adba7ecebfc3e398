#include "reading.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;
using Tags = std::map<ttag_t, int>;

const Tags kTiles{{TIFFTAG_TILEWIDTH, 32}, {TIFFTAG_TILELENGTH, 16}};

// In strips and tiles, interleaved and in planes, in both byte orders and as BigTIFF.
void expect_in_every_layout(const TiffPage& page, const cv::Mat& expected, double tolerance = 0) {
  for (const Tags& blocks : {Tags{}, kTiles}) {
    for (const int planes : {PLANARCONFIG_CONTIG, PLANARCONFIG_SEPARATE}) {
      for (const char* mode : {"wl", "wb", "w8"}) {
        TiffPage variant = page;
        variant.tags.insert(blocks.begin(), blocks.end());
        variant.tags.emplace(TIFFTAG_PLANARCONFIG, planes);
        EXPECT_TRUE(same(read(tiff({variant}, mode)), expected, tolerance))
            << "type " << page.samples.type() << ", photometric " << page.photometric << ", tiled "
            << !blocks.empty() << ", planes " << planes << ", mode " << mode;
      }
    }
  }
}

void expect_as_opencv(const TiffPage& page) {
  expect_in_every_layout(page, read_with_opencv(tiff({page})));
}

TEST(Tiff, EachTypeKeepsItsValues) {
  for (const cv::Mat& values :
       {scene(), scaled(scene(), CV_16U, 4, 29000), scaled(scene(), CV_16S, 8, -1000),
        scaled(scene(), CV_32S, 1e6, -1e8), scaled(scene(), CV_32F, 0.1, -3)}) {
    expect_in_every_layout({values}, values);
    expect_in_every_layout({merged({values, values, values}), PHOTOMETRIC_RGB}, values, 1e-5);
  }
  expect_in_every_layout({scaled(scene(), CV_8S, 1, -128)}, scaled(scene(), CV_16S, 1, -128));
  const cv::Mat real = scaled(scene(), CV_32F, 0.125, -3);
  for (const int depth : {CV_16F, CV_64F}) expect_in_every_layout({scaled(real, depth, 1)}, real);
}

TEST(Tiff, EachWidthOfSampleGivesThePicture) {
  for (int bits = 1; bits <= 32; ++bits) {
    SCOPED_TRACE(bits);
    const double white = std::ldexp(1, std::min(bits, 31)) - 1;
    const cv::Mat values = scaled(scene(),
                                  bits == 8    ? CV_8U
                                  : bits <= 16 ? CV_16U
                                               : CV_32S,
                                  white / 255);
    const cv::Mat expected = bits <= 8    ? scaled(values, CV_8U, 255 / white, -0.499)
                             : bits <= 16 ? scaled(values, CV_16U, 1 << (16 - bits))
                                          : values;
    const Tags tags{{TIFFTAG_BITSPERSAMPLE, bits}, {TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT}};
    EXPECT_TRUE(same(read(tiff({{values, kGrey, tags}}, "wb")), expected));
    EXPECT_TRUE(
        same(read(tiff({{merged({values, values, values}), PHOTOMETRIC_RGB, tags}})), expected));
    EXPECT_EQ(file_of(tiff({{values, kGrey, tags}})).decode().depth() == Depth::u32, bits > 16);
  }
  const cv::Mat negative = scaled(scene(), CV_16S, 8, -1000);
  expect_in_every_layout({negative, kGrey, {{TIFFTAG_BITSPERSAMPLE, 12}}}, negative);
}

TEST(Tiff, WhiteAsZeroIsInverted) {
  const cv::Mat deep = scaled(scene(), CV_16U, 257);
  const cv::Mat real = scaled(scene(), CV_32F, 1 / 256.0);
  expect_in_every_layout({255 - scene(), PHOTOMETRIC_MINISWHITE}, scene());
  expect_in_every_layout({65535 - deep, PHOTOMETRIC_MINISWHITE}, deep);
  expect_in_every_layout({1 - real, PHOTOMETRIC_MINISWHITE}, real);
}

TEST(Tiff, OfManyBandsTheFirstIsRead) {
  const cv::Mat deep = scaled(scene(), CV_16U, 257);
  for (const int extras : {1, 4, 11}) {
    expect_in_every_layout({merged({deep, scaled(scene(extras), CV_16U, 100)}),
                            kGrey,
                            {},
                            extra_samples(std::vector<std::uint16_t>(extras))},
                           deep);
  }
}

TEST(Tiff, ColourKeepsItsPixelsInEveryLayout) {
  expect_as_opencv({scene(3), PHOTOMETRIC_RGB});
  expect_as_opencv({scaled(scene(3), CV_16U, 251), PHOTOMETRIC_RGB});
  expect_as_opencv({scaled(scene(3), CV_16U, 251), kGrey, {}, extra_samples({0, 0})});
  expect_as_opencv({scaled(scene(), CV_16U, 16), kGrey, {{TIFFTAG_BITSPERSAMPLE, 12}}});
  expect_as_opencv({scene(4), PHOTOMETRIC_RGB, {}, extra_samples({EXTRASAMPLE_UNSPECIFIED})});
  expect_as_opencv({scene(4), PHOTOMETRIC_SEPARATED});
  expect_as_opencv({scene(3), PHOTOMETRIC_CIELAB, {{TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}}});
  expect_as_opencv({scene(3), PHOTOMETRIC_YCBCR, {}, [](TIFF* file) {
                      TIFFSetField(file, TIFFTAG_YCBCRSUBSAMPLING, 1, 1);
                    }});
  expect_as_opencv({scene(), PHOTOMETRIC_PALETTE, {}, [](TIFF* file) {
                      const cv::Mat map = scaled(scene(1, {256, 3}), CV_16U, 257);
                      TIFFSetField(file, TIFFTAG_COLORMAP, map.ptr(0), map.ptr(1), map.ptr(2));
                    }});
}

TEST(Tiff, EachCompressionKeepsItsPixels) {
  for (const int method : {COMPRESSION_LZW, COMPRESSION_ADOBE_DEFLATE, COMPRESSION_PACKBITS}) {
    expect_as_opencv({scene(3), PHOTOMETRIC_RGB, {{TIFFTAG_COMPRESSION, method}}});
  }
  expect_as_opencv({scene() / 255,
                    PHOTOMETRIC_MINISWHITE,
                    {{TIFFTAG_BITSPERSAMPLE, 1}, {TIFFTAG_COMPRESSION, COMPRESSION_CCITTFAX4}}});
  const std::string bytes = tiff(
      {{scene(3),
        PHOTOMETRIC_YCBCR,
        {{TIFFTAG_COMPRESSION, COMPRESSION_JPEG}, {TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB}}}});
  EXPECT_TRUE(same(read(bytes), read_with_opencv(bytes)));
  EXPECT_THAT(refusal(std::string(bytes).replace(200, 2, "\xFF\xD9")), HasSubstr("damaged"));
}

TEST(Pages, EachIsReadAndReducedCopiesAreNone) {
  const std::vector pages{scene(), scene(1, {50, 33}, 2), scaled(scene(), CV_16U, 9)};
  const TiffPage reduced{scene(1, {25, 17}), kGrey, {{TIFFTAG_SUBFILETYPE, FILETYPE_REDUCEDIMAGE}}};
  const ImageFile stack = file_of(tiff({reduced, {pages[0]}, reduced, {pages[1]}, {pages[2]}}));
  ASSERT_EQ(stack.pages(), 3);
  for (const int page : {2, 0, 1}) EXPECT_TRUE(same(pixels_of(stack.decode(page)), pages[page]));

  EXPECT_TRUE(same(read(tiff({reduced, {scene()}, reduced})), scene()));
  EXPECT_TRUE(same(read(tiff({reduced})), reduced.samples));
  EXPECT_TRUE(same(read(tiff({{scene(), kGrey, kTiles}, {pages[1], kGrey, kTiles}})), scene()));
}

TEST(Pages, AStackSaysHowToChoose) {
  const std::string bytes = tiff({{scene()}, {scene()}});
  EXPECT_THAT(refusal(bytes), testing::AllOf(HasSubstr("--page"), HasSubstr("page=")));
  for (const int page : {-1, 2}) {
    EXPECT_THAT([&] { file_of(bytes).decode(page); },
                ThrowsMessage<FileError>(HasSubstr("pages 0 to 1")));
  }
  EXPECT_THAT([&] { file_of(bytes).decode_mask(); },
              ThrowsMessage<FileError>(HasSubstr("one page")));
}

TEST(Pages, AVolumeIsNotTakenForItsFirstSlice) {
  EXPECT_THAT(refusal(exif_block({{{TIFFTAG_IMAGEDEPTH, 2}}}, scene())), HasSubstr("volume"));
}

TEST(Pages, AStackThatBreaksOffEndsInAnError) {
  const std::string bytes = tiff(std::vector<TiffPage>(4, {scene()}));
  const ImageFile stack = file_of(bytes.substr(0, bytes.size() * 5 / 8));
  ASSERT_EQ(stack.pages(), 3);
  EXPECT_TRUE(same(pixels_of(stack.decode(1)), scene()));
  EXPECT_THAT([&] { stack.decode(2); }, ThrowsMessage<FileError>(HasSubstr("truncated")));
}

TEST(Pages, ImageJsLargeStacksHaveOneDirectory) {
  const cv::Mat slices = scene(1, {40, 90});
  const Exif tags{{{TIFFTAG_IMAGELENGTH, 30},
                   {TIFFTAG_STRIPBYTECOUNTS, 40 * 30},
                   {TIFFTAG_IMAGEDESCRIPTION, "ImageJ=1.54\nimages=3\n"}}};
  const ImageFile stack = file_of(exif_block(tags, slices));
  ASSERT_EQ(stack.pages(), 3);
  for (int i = 0; i < 3; ++i) {
    EXPECT_TRUE(same(pixels_of(stack.decode(i)), slices.rowRange(30 * i, 30 * i + 30)));
  }
  EXPECT_EQ(file_of(exif_block(tags, slices.rowRange(0, 30).clone())).pages(), 1);
}

}  // namespace
}  // namespace cudasift::test
