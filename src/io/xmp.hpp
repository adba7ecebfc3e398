#pragma once

#include <optional>
#include <string_view>

#include <cudasift/image_file.hpp>

namespace cudasift::io {

/// The position in an XMP packet, under EXIF's names or a drone maker's. A build without pugixml
/// finds none.
std::optional<GpsPosition> xmp_position(std::string_view packet);

}  // namespace cudasift::io
