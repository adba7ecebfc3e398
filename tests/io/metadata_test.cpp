#include <png.h>

#include "io/orientation.hpp"
#include "reading.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

using namespace std::string_literals;
using testing::DoubleNear;
using testing::FieldsAre;
using testing::Optional;

static_assert(io::stored_pixel(6, {0, 0}, 40, 30).y == 29);

const ExifDirectory kFix{{GPSTAG_LATITUDEREF, "S"},
                         {GPSTAG_LATITUDE, {46.0, 30.0, 0.0}},
                         {GPSTAG_LONGITUDEREF, "W"},
                         {GPSTAG_LONGITUDE, {7.0, 14.0, 60.0}}};

// Larger than the 64 KB of a JPEG's segment.
cv::Mat picture() { return scene(1, {320, 240}); }

std::string with_xmp(const std::string& jpeg, const std::string& packet) {
  return with_segment(jpeg, 1, "http://ns.adobe.com/xap/1.0/\0"s + packet);
}

std::string xmp(const std::string& attributes, const std::string& elements = "") {
  return "<?xpacket begin='\xEF\xBB\xBF'?><x:xmpmeta><rdf:RDF><rdf:Description " + attributes +
         ">" + elements + "</rdf:Description></rdf:RDF></x:xmpmeta>\n<?xpacket end='w'?>";
}

std::string grey_png(const std::string& chunks = "") {
  return png(picture(), PNG_COLOR_TYPE_GRAY, 8, false, chunks);
}

cv::Mat opaque_rgba() { return merged({picture(), picture(), picture(), picture() >= 0}); }

std::vector<std::string> in_every_place(const Exif& exif) {
  const std::string block = exif_block(exif);
  const std::string plain = grey_png();
  std::string profile = "Raw profile type exif\0\nexif\n"s + std::to_string(block.size()) + '\n';
  for (const unsigned char byte : block) profile += cv::format("%02x", byte);
  return {with_exif(jpeg(picture()), exif),
          with_segment(with_xmp(with_exif(jpeg(picture()), exif), xmp("")), 7, std::string(108, 0)),
          exif_block(exif, picture()),
          grey_png(png_chunk("eXIf", block)),
          std::string(plain).insert(plain.size() - 12, png_chunk("eXIf", block)),
          grey_png(png_chunk("tEXt", profile)),
          webp({opaque_rgba()}, block),
          webp({opaque_rgba()}, "Exif\0\0"s + block)};
}

ImageMetadata metadata_of(const Exif& exif) {
  return file_of(with_exif(jpeg(cv::Mat1b::zeros(480, 640)), exif)).metadata();
}

std::optional<double> focal(double mm, double resolution, int unit, int recorded_side) {
  return metadata_of({{},
                      {{EXIFTAG_FOCALLENGTH, {mm}},
                       {EXIFTAG_FOCALPLANEXRESOLUTION, {resolution}},
                       {EXIFTAG_FOCALPLANERESOLUTIONUNIT, unit},
                       {EXIFTAG_PIXELXDIMENSION, recorded_side}}})
      .focal_pixels;
}

TEST(Metadata, ItIsTheSameInEveryFormat) {
  Exif exif{{{TIFFTAG_MAKE, "Make "}, {TIFFTAG_MODEL, "Model"}, {TIFFTAG_ORIENTATION, 6}},
            {{EXIFTAG_LENSMODEL, "Lens"},
             {EXIFTAG_BODYSERIALNUMBER, "0042"},
             {EXIFTAG_FOCALLENGTH, {5.5}},
             {EXIFTAG_FOCALPLANEXRESOLUTION, {50.0}},
             {EXIFTAG_FOCALPLANERESOLUTIONUNIT, 4},
             {EXIFTAG_PIXELXDIMENSION, 320}},
            kFix};
  exif.gps.insert({{GPSTAG_ALTITUDE, {12.5}}, {GPSTAG_ALTITUDEREF, ExifValue(TIFF_BYTE, 1, "\1")}});
  std::vector<std::string> files = in_every_place(exif);
  files.push_back(avif({picture()}, {8, 6, exif_block(exif)}));
  for (const std::string& bytes : files) {
    EXPECT_THAT(file_of(bytes).metadata(),
                FieldsAre("Make /Model/Lens/0042", 6, 5.5, Optional(DoubleNear(275, 1e-9)),
                          Optional(FieldsAre(-46.5, -7.25, -12.5)), 320, 240));
  }
}

TEST(Metadata, WithoutExifThereIsNoCamera) {
  for (const std::string& bytes :
       {jpeg(scene()), grey_png(), tiff({{scene()}}), avif({scene()}), encoded(".bmp", scene())}) {
    EXPECT_THAT(file_of(bytes).metadata(), FieldsAre("", 1, 0, std::nullopt, testing::IsFalse(),
                                                     read(bytes).cols, read(bytes).rows));
  }
  EXPECT_EQ(metadata_of({{{TIFFTAG_ORIENTATION, 1}}}).camera, "///");
}

TEST(Metadata, EachOrientationTurnsEveryFormatAsOpenCvTurnsAJpeg) {
  for (int orientation = 0; orientation <= 9; ++orientation) {
    SCOPED_TRACE(orientation);
    const Exif exif{{{TIFFTAG_ORIENTATION, orientation}}};
    const int valid = orientation % 9 == 0 ? 1 : orientation;
    std::vector<std::string> files = in_every_place(exif);
    const cv::Mat shown = read_with_opencv(files.front());
    EXPECT_TRUE(same(read(files.front()), shown));
    files.push_back(avif({picture()}, {8, valid, exif_block(exif)}));
    for (const std::string& bytes : files) {
      const ImageFile file = file_of(bytes);
      EXPECT_EQ(file.metadata().orientation, valid);
      EXPECT_TRUE(same(pixels_of(file.decode()), shown, 20));
      EXPECT_TRUE(same(pixels_of(file.decode({}, Turn::as_stored)), picture(), 20));
    }
  }
}

TEST(Metadata, AStaleTagDoesNotTurnAnAvif) {
  const ImageFile file = file_of(avif({scene()}, {8, 1, exif_block({{{TIFFTAG_ORIENTATION, 6}}})}));
  EXPECT_EQ(file.metadata().orientation, 1);
  EXPECT_TRUE(same(pixels_of(file.decode()), scene(), 6));
}

TEST(Metadata, EveryUnitGivesTheFocalLength) {
  for (const auto& [unit, resolution] :
       {std::pair{2, 3386.67}, {3, 1333.33}, {4, 133.333}, {5, 0.1333}}) {
    EXPECT_THAT(focal(5.5, resolution, unit, 640), Optional(DoubleNear(733.3, 0.2))) << unit;
  }
  EXPECT_THAT(metadata_of({{}, {{EXIFTAG_FOCALLENGTHIN35MMFILM, 27}}}).focal_pixels,
              Optional(DoubleNear(499.2, 0.1)));
}

TEST(Metadata, AnAbsurdFocalLengthIsLeftOutButALongLensIsNot) {
  EXPECT_THAT(focal(24, 4438.36, 2, 3888), Optional(DoubleNear(690, 1)));
  for (const int shrunk : {100, 640, 1024}) EXPECT_FALSE(focal(24, 4438.36, 2, shrunk)) << shrunk;
  EXPECT_FALSE(focal(13, 10.88, 4, 640));  // The sensor's width in place of its resolution.
  EXPECT_FALSE(focal(24, 72, 2, 3888));
  EXPECT_FALSE(focal(24, 0, 2, 3888));
  EXPECT_FALSE(metadata_of({{}, {{EXIFTAG_FOCALLENGTHIN35MMFILM, 65535}}}).focal_pixels);

  EXPECT_TRUE(focal(600, 4438.36, 2, 3888));
  EXPECT_TRUE(focal(57, 8428, 2, 2048));  // A compact's zoom, at one of its smaller sizes.
}

TEST(Metadata, APositionNeedsAFixButNoAltitude) {
  for (const std::string& bytes : in_every_place({{}, {}, kFix})) {
    EXPECT_THAT(file_of(bytes).metadata().position,
                Optional(FieldsAre(-46.5, -7.25, std::nullopt)));
  }
  for (const double latitude : {0, 91}) {
    EXPECT_FALSE(metadata_of({{}, {}, {{GPSTAG_LATITUDE, {latitude, 0.0, 0.0}}}}).position);
  }
}

TEST(Metadata, APositionMayBeInXmp) {
  const auto fix = Optional(FieldsAre(-46.5, 7.25, 500.5));
  const std::string dji =
      xmp("drone-dji:GpsLatitude='-46.5' drone-dji:GpsLongitude='+7.25' "
          "drone-dji:RelativeAltitude='+30' drone-dji:AbsoluteAltitude='+500.5'");
  for (const std::string& bytes :
       {with_xmp(jpeg(scene()), dji),
        grey_png(png_chunk("iTXt", "XML:com.adobe.xmp\0\0\0\0\0"s + dji)),
        webp({opaque_rgba()}, "", dji), avif({scene()}, {8, 1, "", dji}),
        exif_block({{{TIFFTAG_XMLPACKET, ExifValue(TIFF_BYTE, dji.size(), dji)}}}, scene())}) {
    EXPECT_THAT(file_of(bytes).metadata().position, fix);
  }
  for (const std::string& packet :
       {xmp("d:GpsLatitude='-46.5' d:GpsLongtitude='7.25' d:AbsoluteAltitude='500.5'"),
        xmp("exif:GPSLatitude='46,30.0S' exif:GPSLongitude='7,14,60E' exif:GPSAltitude='1001/2'"),
        xmp("d:AbsoluteAltitude='500.5'",
            "<d:Latitude>\r\n -46.5\r\n</d:Latitude><d:Longitude>7.25</d:Longitude>")}) {
    EXPECT_THAT(file_of(with_xmp(jpeg(scene()), packet)).metadata().position, fix) << packet;
  }
  EXPECT_THAT(file_of(with_xmp(with_exif(jpeg(scene()), {{}, {}, kFix}), dji)).metadata().position,
              Optional(FieldsAre(-46.5, -7.25, 500.5)));
  for (const std::string& packet : {"<broken"s, xmp("d:GpsLatitude='' d:GpsLongitude='E'"),
                                    xmp("d:GpsLatitude='0' d:GpsLongitude='0'")}) {
    EXPECT_FALSE(file_of(with_xmp(jpeg(scene()), packet)).metadata().position) << packet;
  }
}

}  // namespace
}  // namespace cudasift::test
