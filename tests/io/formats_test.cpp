// Which files are read, and that they keep cv::imread's pixels.

#include "io/formats.hpp"

#include <sys/stat.h>

#include <future>

#include <png.h>
#include <opencv2/imgcodecs.hpp>

#include "reading.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;
using io::FileKind;
using testing::HasSubstr;
using testing::ThrowsMessage;

testing::AssertionResult reads_as_opencv(const std::string& bytes) {
  return same(read(bytes), read_with_opencv(bytes));
}

TEST(Formats, WhatOpenCvWritesKeepsItsPixels) {
  for (const int channels : {1, 3}) {
    const cv::Mat image = scene(channels);
    for (const char* extension :
         {".jpg", ".png", ".tif", ".webp", ".bmp", ".pnm", ".jp2", ".ras"}) {
      EXPECT_TRUE(reads_as_opencv(encoded(extension, image))) << extension << channels;
    }
    for (const char* extension : {".png", ".tif", ".pnm", ".jp2"}) {
      EXPECT_TRUE(reads_as_opencv(encoded(extension, scaled(image, CV_16U, 251)))) << extension;
    }
    EXPECT_TRUE(reads_as_opencv(encoded(".webp", image, {cv::IMWRITE_WEBP_QUALITY, 70})));
  }
  for (const char* extension : {".tif", ".pfm"}) {
    EXPECT_TRUE(reads_as_opencv(encoded(extension, scaled(scene(), CV_32F, 0.01)))) << extension;
  }
}

TEST(Formats, FloatColourBecomesGrey) {
  const cv::Mat grey = scaled(scene(), CV_32F, 1 / 255.0);
  for (const char* extension : {".hdr", ".pfm", ".tif"}) {
    EXPECT_TRUE(same(read(encoded(extension, merged({grey, grey, grey}))), grey, 0.01))
        << extension;
  }
}

TEST(Formats, EveryKindOfPngKeepsItsPixels) {
  const cv::Mat translucent(scene().size(), CV_8U, 200);
  for (const bool interlaced : {false, true}) {
    for (const std::string& chunks : {""s, png_chunk("gAMA", big_endian(45455, 4))}) {
      EXPECT_TRUE(reads_as_opencv(png(scene(3), PNG_COLOR_TYPE_RGB, 8, interlaced, chunks)));
      EXPECT_TRUE(reads_as_opencv(
          png(merged({scene(3), translucent}), PNG_COLOR_TYPE_RGBA, 8, interlaced, chunks)));
    }
    EXPECT_TRUE(
        reads_as_opencv(png(merged({scene(), translucent}), PNG_COLOR_TYPE_GA, 8, interlaced)));
    for (const int bits : {1, 2, 4, 8}) {
      const cv::Mat few = scaled(scene(), CV_8U, ((1 << bits) - 1) / 255.0);
      EXPECT_TRUE(reads_as_opencv(png(few, PNG_COLOR_TYPE_GRAY, bits, interlaced))) << bits;
      EXPECT_TRUE(reads_as_opencv(png(few, PNG_COLOR_TYPE_PALETTE, bits, interlaced))) << bits;
    }
  }
}

TEST(Formats, SampleFilesKeepTheirPixels) {
  const char* data = std::getenv("CUDASIFT_DATA");
  const fs::path folder = data != nullptr && *data != '\0'
                              ? fs::path(data) / "formats"
                              : "/usr/share/doc/opencv-doc/examples/data";
  int count = 0;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (io::classify_file(file) != FileKind::image || file.stem() == "broken_truncated") continue;
    const Image image = read_image(file);
    EXPECT_TRUE(same(pixels_of(image), read_with_opencv(contents_of(file)), 0, mask_of(image)))
        << file;
    ++count;
  }
  EXPECT_GT(count, 10);
}

TEST(Formats, HeicIsReadAtItsOwnDepth) {
  if (!can_write_heic()) GTEST_SKIP() << "libheif has no HEVC encoder";
  EXPECT_TRUE(same(read(avif({scene()}, {8, 1, "", "", true})), scene(), 6));
  EXPECT_TRUE(
      same(read(avif({scene()}, {10, 1, "", "", true})), scaled(scene(), CV_16U, 256), 6 * 256));
}

TEST(Formats, AvifIsReadAtItsOwnDepth) {
  EXPECT_TRUE(same(read(avif({scene()})), scene(), 6));
  EXPECT_TRUE(same(read(avif({scene()}, {12})), scaled(scene(), CV_16U, 256), 6 * 256));
}

TEST(Formats, FramesAndFurtherImagesArePages) {
  const cv::Mat second = scene(1, scene().size(), 2);
  const auto rgba = [](const cv::Mat& grey) { return merged({grey, grey, grey, grey >= 0}); };
  for (const std::string& bytes : {webp({rgba(scene()), rgba(second)}), avif({scene(), second})}) {
    const ImageFile file = file_of(bytes);
    ASSERT_EQ(file.pages(), 2);
    EXPECT_TRUE(same(pixels_of(file.decode(0)), scene(), 6));
    EXPECT_TRUE(same(pixels_of(file.decode(1)), second, 6));
  }
}

TEST(Formats, TheContentsDecideAndNotTheName) {
  for (const char* name : {"a.jpg", "a.dng", "a"}) {
    EXPECT_TRUE(same(pixels_of(file_of(encoded(".png", scene()), name).decode()), scene()));
  }
}

TEST(Formats, ThoseBuiltInAreListedAndOthersNamed) {
  EXPECT_THAT(image_formats(), testing::IsSupersetOf({"JPEG", "PNG", "TIFF", "WebP", "HEIC"}));
  EXPECT_THAT(image_formats(), testing::Not(testing::Contains("GIF")));
  EXPECT_THAT(refusal("GIF89a and the rest"), HasSubstr("GIF"));
  EXPECT_THAT(refusal("\xFF\x0A and the rest"), HasSubstr("JPEG XL"));
  EXPECT_THAT(refusal("BMW's prices, and other notes"), HasSubstr("not an image"));
  EXPECT_THAT(refusal(""), HasSubstr("empty"));
}

TEST(Formats, ARawFileNeverGivesItsThumbnail) {
  const TiffPage thumbnail{scene(), PHOTOMETRIC_MINISBLACK, {{TIFFTAG_SUBFILETYPE, 1}}};
  const TiffPage sensor{scaled(scene(), CV_16U, 16), PHOTOMETRIC_CFA};
  TiffPage parent = thumbnail;
  parent.more = [](TIFF* file) {
    TIFFSetField(file, TIFFTAG_SUBIFD, 1, std::array<toff_t, 1>{}.data());
  };
  TiffPage dng = thumbnail;
  dng.more = [](TIFF* file) { TIFFSetField(file, TIFFTAG_DNGVERSION, "\1\4\0\0"); };
  for (const std::string& bytes : {tiff({parent, sensor}), tiff({dng}), tiff({sensor}),
                                   "II*\0\x10\0\0\0CR\2\0"s, "\0\0\0\x18"s + "ftypcrx "}) {
    EXPECT_THAT(refusal(bytes, "renamed.tif"), HasSubstr("raw file"));
  }
  EXPECT_THAT(refusal(tiff({thumbnail}), "a.NEF"), HasSubstr("raw file"));
}

TEST(Formats, AFoldersEntriesAreToldApart) {
  const ScratchFolder folder;
  EXPECT_EQ(io::classify_file(folder / "absent.JPG"), FileKind::image);
  EXPECT_EQ(io::classify_file(folder / "absent.HEIC"), FileKind::image);
  EXPECT_EQ(io::classify_file(folder.add("a.ARW", tiff({{scene()}}))), FileKind::raw);
  EXPECT_EQ(io::classify_file(folder.add("frame.001", jpeg(scene()))), FileKind::image);
  EXPECT_EQ(io::classify_file(folder.add("frame.002", "FUJIFILMCCD-RAW ")), FileKind::raw);
  EXPECT_EQ(io::classify_file(folder.add("notes.txt", "P1x")), FileKind::other);
  EXPECT_EQ(io::classify_name("frame.001"), FileKind::other);
  for (const char* name : {"a/@eaDir", "__MACOSX", "@__thumb", "Trip Previews.lrdata"}) {
    EXPECT_TRUE(io::is_thumbnail_folder(name)) << name;
  }
  EXPECT_FALSE(io::is_thumbnail_folder("@home"));
}

TEST(Formats, APathThatIsNoFileIsNamedWithItsCause) {
  const ScratchFolder folder;
  ASSERT_EQ(mkfifo((folder / "pipe").c_str(), 0600), 0);
  EXPECT_EQ(io::classify_file(folder / "pipe"), FileKind::other);
  for (const auto& test : {std::pair{folder / "absent.png", ": No such file"},
                           {folder / "pipe", ": not a regular file"},
                           {folder / "", ": not a regular file"}}) {
    EXPECT_THAT([&] { read_image(test.first); },
                ThrowsMessage<FileError>(HasSubstr(test.first.string() + test.second)));
  }
}

TEST(Formats, ThreadsCanShareAFileWhoseBytesAreKept) {
  for (const std::string& bytes : {jpeg(scene()), encoded(".png", scene()), tiff({{scene()}}),
                                   encoded(".webp", scene()), avif({scene()})}) {
    const ImageFile file(ScratchFolder().add("gone", bytes));
    EXPECT_EQ(std::string(file.bytes().begin(), file.bytes().end()), bytes);
    std::vector<std::future<Image>> images(8);
    for (auto& image : images)
      image = std::async(std::launch::async, [&] { return file.decode(); });
    for (auto& image : images) EXPECT_TRUE(same(pixels_of(image.get()), read(bytes)));
  }
}

}  // namespace
}  // namespace cudasift::test
