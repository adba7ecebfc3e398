#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace cudasift::io {

/// On WGS 84, in degrees and metres.
struct Position {
  double latitude;
  double longitude;
  double altitude;
};

/// A value that the file lacks is 0 or empty.
struct Exif {
  std::string camera;  ///< Make, model, lens and serial number.
  int orientation = 0;
  double focal_mm = 0;
  double focal_35mm = 0;  ///< For the same view on a frame of 36 x 24 mm.
  double sensor_mm = 0;   ///< Its longer side.
  std::optional<Position> position;
  bool from_tiff = false;
};

/// From a JPEG; of a TIFF, only the orientation. Empty for any other file.
Exif read_exif(const std::filesystem::path& path);

}  // namespace cudasift::io
