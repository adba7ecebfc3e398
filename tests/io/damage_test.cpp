// Damaged files give an image or a FileError. CUDASIFT_DAMAGED_COPIES asks for a longer run.

#include <random>

#include <png.h>
#include <opencv2/imgcodecs.hpp>

#include "reading.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

using testing::HasSubstr;

std::map<std::string, std::string> samples() {
  const cv::Size size(40, 24);
  const cv::Mat grey = scene(1, size);
  const cv::Mat colour = scene(3, size);
  const cv::Mat rgba = merged({colour, grey > 128});
  const Exif exif{{{TIFFTAG_MODEL, "Model"}, {TIFFTAG_ORIENTATION, 6}},
                  {{EXIFTAG_FOCALLENGTH, {5.5}}},
                  {{GPSTAG_LATITUDE, {46.0, 30.0, 0.0}}}};
  const std::string xmp = "<a d:GpsLatitude='46,30N'><d:GpsLongitude>7/2</d:GpsLongitude></a>";
  return {
      {"jpeg", with_exif(jpeg(colour), exif)},
      {"progressive jpeg", encoded(".jpg", colour, {cv::IMWRITE_JPEG_PROGRESSIVE, 1})},
      {"png", png(rgba, PNG_COLOR_TYPE_RGBA, 8, true, png_chunk("eXIf", exif_block(exif)))},
      {"tagged tiff", exif_block(exif, grey)},
      {"tiled tiff", tiff({{scaled(rgba, CV_16U, 257),
                            PHOTOMETRIC_RGB,
                            {{TIFFTAG_TILEWIDTH, 16},
                             {TIFFTAG_TILELENGTH, 16},
                             {TIFFTAG_PLANARCONFIG, PLANARCONFIG_SEPARATE},
                             {TIFFTAG_COMPRESSION, COMPRESSION_LZW}},
                            extra_samples({EXTRASAMPLE_ASSOCALPHA})}})},
      {"float tiff", tiff({{scaled(grey, CV_16F, 1), PHOTOMETRIC_MINISBLACK, {}, no_data("99")}})},
      {"jpeg tiff", tiff({{colour, PHOTOMETRIC_RGB, {{TIFFTAG_COMPRESSION, COMPRESSION_JPEG}}}})},
      {"lab tiff", tiff({{colour, PHOTOMETRIC_CIELAB}})},
      {"webp", webp({rgba}, exif_block(exif), xmp)},
      {"lossy webp", encoded(".webp", rgba, {cv::IMWRITE_WEBP_QUALITY, 70})},
      {"animated webp", webp({rgba, rgba})},
      {"avif", avif({merged({grey, grey > 128})}, {8, 6, exif_block(exif), xmp})},
      {"bmp", encoded(".bmp", colour)},
      {"pnm", encoded(".pnm", colour)}};
}

// Headers and directories lie at the ends of a file, so most of the damage does too.
std::string damage(std::string bytes, std::mt19937& random) {
  if (random() % 8 == 0) return bytes.substr(0, random() % bytes.size());
  for (int faults = 1 + random() % 3; faults > 0; --faults) {
    const std::size_t reach = random() % 3 == 0 ? bytes.size() : std::min<int>(bytes.size(), 300);
    const std::size_t offset = random() % reach;
    char& byte = bytes[random() % 2 == 0 ? offset : bytes.size() - 1 - offset];
    byte = static_cast<char>(random() % 2 == 0 ? random() : byte ^ 1 << random() % 8);
  }
  return bytes;
}

TEST(Damage, EachCopyGivesAnImageOrAnErrorOfOneLine) {
  const char* asked = std::getenv("CUDASIFT_DAMAGED_COPIES");
  const int copies = asked != nullptr ? std::stoi(asked) : 150;
  for (const auto& [name, bytes] : samples()) {
    std::mt19937 random(1);
    int refused = 0;
    testing::internal::CaptureStderr();
    for (int i = 0; i < copies; ++i) {
      try {
        const ImageFile file = file_of(damage(bytes, random), name);
        EXPECT_THAT(file.metadata().orientation, testing::AllOf(testing::Ge(1), testing::Le(8)));
        EXPECT_GT(file.decode(file.pages() - 1).width(), 0);
      } catch (const FileError& error) {
        EXPECT_THAT(error.what(), testing::MatchesRegex(name + ": [ -~]+")) << i;
        ++refused;
      }
    }
    const std::string printed = testing::internal::GetCapturedStderr();
    const bool cannot_be_silenced = name == "avif" || name == "bmp" || name == "pnm";
    EXPECT_TRUE(printed.empty() || cannot_be_silenced) << name << ": " << printed;
    EXPECT_GT(refused, 0) << name;
  }
}

TEST(Damage, HalfAFileIsNeverRead) {
  for (const auto& [name, bytes] : samples()) {
    EXPECT_THAT(refusal(bytes.substr(0, bytes.size() / 2), name),
                testing::ContainsRegex("truncated|damaged"));
  }
}

TEST(Damage, AHugeHeaderIsRefusedAtOnce) {
  const std::string side = big_endian(60000, 2);
  std::string wide_jpeg = jpeg(scene());
  wide_jpeg.replace(wide_jpeg.find("\xFF\xC0") + 5, 4, side + side);
  const auto png_of = [](int width, int height) {
    const std::string header =
        big_endian(width, 4) + big_endian(height, 4) + big_endian(8ULL << 32, 5);
    return encoded(".png", scene()).replace(8, 25, png_chunk("IHDR", header));
  };
  const Exif huge{{{TIFFTAG_IMAGEWIDTH, 60000}, {TIFFTAG_IMAGELENGTH, 60000}}};
  for (const std::string& bytes :
       {wide_jpeg, png_of(60000, 60000), png_of(kMaxImageSide + 1, 1), exif_block(huge, scene()),
        std::string("P5 60000 60000 255 0")}) {
    EXPECT_THAT(refusal(bytes), HasSubstr("too large"));
  }
  const cv::Mat longest = cv::Mat1b::zeros(1, kMaxImageSide);
  EXPECT_TRUE(same(read(tiff({{longest}})), longest));
}

}  // namespace
}  // namespace cudasift::test
