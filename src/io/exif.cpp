#include "io/exif.hpp"

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include <libexif/exif-data.h>
#include <tiffio.h>

namespace cudasift::io {
namespace {

// One directory of tags.
class Tags {
 public:
  Tags(ExifData& data, ExifIfd directory)
      : content_(data.ifd[directory]), order_(exif_data_get_byte_order(&data)) {}

  std::string text(int tag) const {
    const ExifEntry* entry = find(tag);
    if (entry == nullptr) return "";
    return {entry->data, std::find(entry->data, entry->data + entry->size, '\0')};
  }

  /// 0 where it is missing or not a number.
  double number(int tag, unsigned index = 0) const {
    const ExifEntry* entry = find(tag);
    if (entry == nullptr) return 0;
    const unsigned width = exif_format_get_size(entry->format);
    if ((index + 1) * width > entry->size) return 0;
    const unsigned char* bytes = entry->data + index * width;
    const auto quotient = [](auto ratio) {
      return ratio.denominator != 0 ? 1.0 * ratio.numerator / ratio.denominator : 0;
    };
    switch (entry->format) {
      case EXIF_FORMAT_BYTE:
        return *bytes;
      case EXIF_FORMAT_SHORT:
        return exif_get_short(bytes, order_);
      case EXIF_FORMAT_LONG:
        return exif_get_long(bytes, order_);
      case EXIF_FORMAT_RATIONAL:
        return quotient(exif_get_rational(bytes, order_));
      case EXIF_FORMAT_SRATIONAL:
        return quotient(exif_get_srational(bytes, order_));
      default:
        return 0;
    }
  }

 private:
  const ExifEntry* find(int tag) const {
    return exif_content_get_entry(content_, static_cast<ExifTag>(tag));
  }

  ExifContent* content_;
  ExifByteOrder order_;
};

// From the size that the camera recorded, which an editor that shrinks the picture may have kept.
double sensor_mm(const Tags& photo) {
  constexpr double kCentimetres = 3;
  const double unit_mm =
      photo.number(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT) == kCentimetres ? 10 : 25.4;
  const double resolution = photo.number(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION);
  const double pixels =
      std::max(photo.number(EXIF_TAG_PIXEL_X_DIMENSION), photo.number(EXIF_TAG_PIXEL_Y_DIMENSION));
  return resolution > 0 ? pixels / resolution * unit_mm : 0;
}

std::optional<Position> position(const Tags& gps) {
  const auto degrees = [&](int tag, bool negative) {
    const double angle = gps.number(tag) + gps.number(tag, 1) / 60 + gps.number(tag, 2) / 3600;
    return negative ? -std::abs(angle) : angle;
  };
  const bool below_sea = gps.number(EXIF_TAG_GPS_ALTITUDE_REF) == 1;
  const Position fix{degrees(EXIF_TAG_GPS_LATITUDE, gps.text(EXIF_TAG_GPS_LATITUDE_REF) == "S"),
                     degrees(EXIF_TAG_GPS_LONGITUDE, gps.text(EXIF_TAG_GPS_LONGITUDE_REF) == "W"),
                     gps.number(EXIF_TAG_GPS_ALTITUDE) * (below_sea ? -1 : 1)};
  // A receiver with no fix writes zeros.
  if (fix.latitude == 0 && fix.longitude == 0) return std::nullopt;
  if (std::abs(fix.latitude) > 90 || std::abs(fix.longitude) > 180) return std::nullopt;
  return fix;
}

Exif read_tiff_orientation(const std::filesystem::path& path) {
  // libtiff would print its remarks on every file that is no TIFF.
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  const std::unique_ptr<TIFF, decltype(&TIFFClose)> tiff(TIFFOpen(path.c_str(), "r"), TIFFClose);
  std::uint16_t orientation = 0;
  Exif exif;
  exif.from_tiff = tiff && TIFFGetField(tiff.get(), TIFFTAG_ORIENTATION, &orientation) != 0;
  exif.orientation = orientation;
  return exif;
}

}  // namespace

Exif read_exif(const std::filesystem::path& path) {
  if (std::error_code absent; !std::filesystem::is_regular_file(path, absent)) return {};
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(
      exif_data_new_from_file(path.c_str()), exif_data_unref);
  if (!data) return read_tiff_orientation(path);
  const Tags image(*data, EXIF_IFD_0);
  const Tags photo(*data, EXIF_IFD_EXIF);
  return {image.text(EXIF_TAG_MAKE) + '/' + image.text(EXIF_TAG_MODEL) + '/' +
              photo.text(EXIF_TAG_LENS_MODEL) + '/' + photo.text(EXIF_TAG_BODY_SERIAL_NUMBER),
          static_cast<int>(std::clamp(image.number(EXIF_TAG_ORIENTATION), 0.0, 9.0)),
          photo.number(EXIF_TAG_FOCAL_LENGTH),
          photo.number(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM),
          sensor_mm(photo),
          position(Tags(*data, EXIF_IFD_GPS))};
}

}  // namespace cudasift::io
