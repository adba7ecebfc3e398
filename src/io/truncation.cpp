#include "io/truncation.hpp"

#include <algorithm>
#include <cstdint>
#include <limits>

namespace cudasift::io {
namespace {

std::int64_t read_big_endian(std::istream& file, int bytes) {
  std::int64_t value = 0;
  for (int i = 0; i < bytes; ++i) value = value << 8 | (file.get() & 0xFF);
  return value;
}

// Segments are stepped over, as an EXIF thumbnail has a closing marker of its own.
bool reaches_jpeg_end(std::istream& file) {
  constexpr int kMarkerPrefix = 0xFF;
  constexpr int kFirstSegment = 0xC0;
  constexpr int kFirstRestart = 0xD0;
  constexpr int kEndOfImage = 0xD9;
  while (file.ignore(std::numeric_limits<std::streamsize>::max(), kMarkerPrefix).good()) {
    const int marker = file.peek();
    if (marker == kEndOfImage) return true;
    const bool stands_alone = marker < kFirstSegment || marker == kMarkerPrefix ||
                              (marker >= kFirstRestart && marker < kEndOfImage);
    if (stands_alone) continue;
    file.get();
    const std::int64_t length = read_big_endian(file, 2);  // It counts its own two bytes.
    file.ignore(std::max<std::int64_t>(length - 2, 0));
  }
  return false;
}

bool reaches_png_end(std::istream& file) {
  constexpr std::int64_t kEndChunk = 0x49454E44;  // "IEND"
  constexpr int kSignatureBytes = 8;
  file.seekg(kSignatureBytes);
  while (file) {
    const std::int64_t length = read_big_endian(file, 4);
    const std::int64_t type = read_big_endian(file, 4);
    file.seekg(length, std::ios::cur);
    read_big_endian(file, 4);  // The checksum.
    if (type == kEndChunk) return file.good();
  }
  return false;
}

}  // namespace

bool is_truncated(std::istream& file) {
  constexpr std::int64_t kJpegMagic = 0xFFD8;
  constexpr std::int64_t kPngMagic = 0x8950;
  const std::int64_t magic = read_big_endian(file, 2);
  if (magic == kJpegMagic) return !reaches_jpeg_end(file);
  return magic == kPngMagic && !reaches_png_end(file);
}

}  // namespace cudasift::io
