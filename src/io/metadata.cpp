#include "io/metadata.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "io/xmp.hpp"

namespace cudasift::io {
namespace {

double millimetres_in(double unit_code) {
  if (unit_code == 3) return 10;
  if (unit_code == 4) return 1;
  if (unit_code == 5) return 0.001;
  return 25.4;
}

// Sensors of 1/2.5, 1/2.3, 1/1.8 and 1/1.7 inch, which do sit behind long zooms.
bool is_compact_zoom(double sensor_mm) {
  constexpr std::array kWidths{5.74, 6.17, 7.16, 7.5};
  return std::ranges::any_of(kWidths,
                             [&](double width) { return std::abs(sensor_mm / width - 1) < 0.015; });
}

// In longer sides of the picture, or 0. The sensor's size follows from the size that the camera
// recorded, which stays right if an editor that shrinks the picture keeps it.
double focal_from_sensor(const ExifTags& exif) {
  if (exif.sensor_resolution <= 0) return 0;
  const double unit_mm = millimetres_in(exif.sensor_unit);
  const double sensor_mm = exif.recorded_side / exif.sensor_resolution * unit_mm;
  const double pixel_microns = 1000 * unit_mm / exif.sensor_resolution;
  if (sensor_mm < 2 || sensor_mm > 130 || pixel_microns > 60) return 0;
  // An editor that updates the size leaves a large camera's coarse pixels and long lens on what
  // seems a small sensor.
  const double focal = exif.focal_mm / sensor_mm;
  const bool seems_shrunk =
      sensor_mm < 13 && pixel_microns > 3 && focal > 3 && !is_compact_zoom(sensor_mm);
  return seems_shrunk ? 0 : focal;
}

std::optional<double> focal_pixels(const Description& description) {
  constexpr double kWidestLens = 0.1;  // In longer sides: 3.6 mm and 3,600 mm on 35 mm film.
  constexpr double kLongestLens = 100;
  const double side = std::max(description.width, description.height);
  const double diagonal = std::hypot(description.width, description.height);
  for (const double focal : {description.exif.focal_35mm * diagonal / std::hypot(36, 24),
                             focal_from_sensor(description.exif) * side}) {
    if (focal > kWidestLens * side && focal < kLongestLens * side) return focal;
  }
  return std::nullopt;
}

GpsPosition exif_position(const ExifTags& exif) {
  const auto signed_degrees = [](const ExifTags::Angle& angle, const char* negative_hemisphere) {
    const auto [degrees, minutes, seconds] = angle.degrees_minutes_seconds;
    const double value = degrees + minutes / 60 + seconds / 3600;
    return angle.hemisphere == negative_hemisphere ? -std::abs(value) : value;
  };
  GpsPosition fix{signed_degrees(exif.latitude, "S"), signed_degrees(exif.longitude, "W"),
                  exif.altitude};
  if (fix.altitude && exif.below_sea) fix.altitude = -std::abs(*fix.altitude);
  return fix;
}

// A receiver with no fix writes zeros.
bool is_on_earth(const GpsPosition& fix) {
  return (fix.latitude != 0 || fix.longitude != 0) && std::abs(fix.latitude) <= 90 &&
         std::abs(fix.longitude) <= 180;
}

std::optional<GpsPosition> position(const Description& description) {
  GpsPosition fix = exif_position(description.exif);
  if (is_on_earth(fix) && fix.altitude) return fix;
  const GpsPosition in_xmp = xmp_position(description.xmp).value_or(GpsPosition{});
  if (!is_on_earth(fix)) fix = in_xmp;
  if (is_on_earth(in_xmp)) fix.altitude = in_xmp.altitude;
  return is_on_earth(fix) ? std::optional(fix) : std::nullopt;
}

}  // namespace

ImageMetadata interpret(const Description& description) {
  const ExifTags& exif = description.exif;
  return {
      exif.present ? exif.make + '/' + exif.model + '/' + exif.lens + '/' + exif.serial_number : "",
      exif.orientation,
      exif.focal_mm,
      focal_pixels(description),
      position(description),
      description.width,
      description.height};
}

}  // namespace cudasift::io
