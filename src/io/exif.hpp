#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

namespace cudasift::io {

/// The EXIF tags that matter here. A value that the file lacks is 0 or empty.
struct ExifTags {
  struct Angle {
    std::array<double, 3> degrees_minutes_seconds{};
    std::string hemisphere;
  };

  bool present = false;
  std::string make;
  std::string model;
  std::string lens;
  std::string serial_number;
  int orientation = 1;  ///< From 1 to 8.

  double focal_mm = 0;
  double focal_35mm = 0;         ///< For the same view on a frame of 36 x 24 mm.
  double sensor_resolution = 0;  ///< Pixels in a `sensor_unit`.
  double sensor_unit = 0;        ///< EXIF's code for it.
  double recorded_side = 0;      ///< The longer one, in pixels.

  Angle latitude;
  Angle longitude;
  std::optional<double> altitude;
  bool below_sea = false;
};

inline constexpr std::string_view kExifPrefix{"Exif\0\0", 6};

/// Cameras write invalid orientations, such as 0, for upright pictures.
constexpr int valid_orientation(double value) {
  return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
}

/// `block` is a TIFF structure, with or without kExifPrefix, or is empty.
ExifTags parse_exif(std::string_view block);

}  // namespace cudasift::io
