#pragma once

#include "io/decoder.hpp"
#include "io/tiff_file.hpp"

namespace cudasift::io {

/// The picture of the file's current directory, as stored. With a `slice` above 0, it is one of
/// those that follow an uncompressed picture with no directory of their own.
Picture read_tiff_pixels(const TiffFile& tiff, int slice = 0);

}  // namespace cudasift::io
