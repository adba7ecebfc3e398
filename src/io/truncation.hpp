#pragma once

#include <istream>

namespace cudasift::io {

/// Whether `file` starts as a JPEG or a PNG and ends before its closing marker. OpenCV would pad
/// such a JPEG with grey and report success.
bool is_truncated(std::istream& file);

}  // namespace cudasift::io
