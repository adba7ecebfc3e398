#include "io/exif.hpp"

#include "io/decoder.hpp"

#ifdef CUDASIFT_HAS_EXIF

#include <algorithm>

#include <libexif/exif-data.h>

namespace cudasift::io {
namespace {

class Directory {
 public:
  Directory(ExifData& data, ExifIfd which)
      : content_(data.ifd[which]), order_(exif_data_get_byte_order(&data)) {}

  std::string text(int tag) const {
    const ExifEntry* entry = find(tag);
    if (entry == nullptr) return "";
    return {entry->data, std::find(entry->data, entry->data + entry->size, '\0')};
  }

  std::optional<double> number(int tag, unsigned index = 0) const {
    const ExifEntry* entry = find(tag);
    if (entry == nullptr) return std::nullopt;
    const unsigned width = exif_format_get_size(entry->format);
    if ((index + 1) * width > entry->size) return std::nullopt;
    const unsigned char* bytes = entry->data + index * width;
    const auto quotient = [](auto ratio) -> std::optional<double> {
      if (ratio.denominator == 0) return std::nullopt;
      return 1.0 * ratio.numerator / ratio.denominator;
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
        return std::nullopt;
    }
  }

  double number_or_zero(int tag, unsigned index = 0) const {
    return number(tag, index).value_or(0);
  }

  ExifTags::Angle angle(int tag, int hemisphere_tag) const {
    return {{number_or_zero(tag), number_or_zero(tag, 1), number_or_zero(tag, 2)},
            text(hemisphere_tag)};
  }

 private:
  const ExifEntry* find(int tag) const {
    return exif_content_get_entry(content_, static_cast<ExifTag>(tag));
  }

  ExifContent* content_;
  ExifByteOrder order_;
};

}  // namespace

ExifTags parse_exif(std::string_view block) {
  if (block.empty()) return {};
  std::string prefixed(block);
  if (!block.starts_with(kExifPrefix)) prefixed.insert(0, kExifPrefix);
  const auto data =
      owned(exif_data_new_from_data(unsigned_data(prefixed), prefixed.size()), exif_data_unref);
  if (!data) throw std::bad_alloc();
  const Directory image(*data, EXIF_IFD_0);
  const Directory photo(*data, EXIF_IFD_EXIF);
  const Directory gps(*data, EXIF_IFD_GPS);

  ExifTags tags;
  tags.present = true;
  tags.make = image.text(EXIF_TAG_MAKE);
  tags.model = image.text(EXIF_TAG_MODEL);
  tags.lens = photo.text(EXIF_TAG_LENS_MODEL);
  tags.serial_number = photo.text(EXIF_TAG_BODY_SERIAL_NUMBER);
  tags.orientation = valid_orientation(image.number_or_zero(EXIF_TAG_ORIENTATION));
  tags.focal_mm = photo.number_or_zero(EXIF_TAG_FOCAL_LENGTH);
  tags.focal_35mm = photo.number_or_zero(EXIF_TAG_FOCAL_LENGTH_IN_35MM_FILM);
  tags.sensor_resolution = photo.number_or_zero(EXIF_TAG_FOCAL_PLANE_X_RESOLUTION);
  tags.sensor_unit = photo.number_or_zero(EXIF_TAG_FOCAL_PLANE_RESOLUTION_UNIT);
  tags.recorded_side = std::max(photo.number_or_zero(EXIF_TAG_PIXEL_X_DIMENSION),
                                photo.number_or_zero(EXIF_TAG_PIXEL_Y_DIMENSION));
  tags.latitude = gps.angle(EXIF_TAG_GPS_LATITUDE, EXIF_TAG_GPS_LATITUDE_REF);
  tags.longitude = gps.angle(EXIF_TAG_GPS_LONGITUDE, EXIF_TAG_GPS_LONGITUDE_REF);
  tags.altitude = gps.number(EXIF_TAG_GPS_ALTITUDE);
  tags.below_sea = gps.number(EXIF_TAG_GPS_ALTITUDE_REF) == 1;
  return tags;
}

}  // namespace cudasift::io

#else

// Passing over the tags could give coordinates in a picture that lies on its side.
cudasift::io::ExifTags cudasift::io::parse_exif(std::string_view block) {
  if (block.empty()) return {};
  throw Error("this build cannot read the file's EXIF tags; build it with libexif");
}

#endif
