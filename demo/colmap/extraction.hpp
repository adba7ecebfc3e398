#pragma once

#include "arguments.hpp"
#include "colmap/database.hpp"
#include "extract/inputs.hpp"

namespace cudasift::demo {

struct Photograph {
  Input input;
  Exif exif;
};

struct CameraChoice {
  std::string model = "SIMPLE_RADIAL";
  bool one_an_image = false;
};

/// Adds the photographs that the database lacks, in their order, and prints how that went. Returns
/// whether all are now there. Throws FileError first if it holds any other image.
bool add_photographs(Database& database, const std::vector<Photograph>& photographs,
                     const ExtractionArguments& arguments, const CameraChoice& cameras);

}  // namespace cudasift::demo
