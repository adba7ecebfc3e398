#pragma once

// What each format provides. Failures are thrown as an Error that gives the cause alone.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "io/exif.hpp"
#include "io/plane.hpp"

namespace cudasift::io {

inline constexpr const char* kTruncated = "the file is truncated";
inline constexpr const char* kRaw = "a camera's raw file; develop it into a JPEG or TIFF first";

inline Error damaged(const std::string& detail) {
  return Error{"the image is damaged or its encoding unsupported: " + detail};
}

inline const std::uint8_t* unsigned_data(std::string_view bytes) {
  return reinterpret_cast<const std::uint8_t*>(bytes.data());
}

inline std::string_view as_chars(const void* bytes, std::size_t size) {
  return {static_cast<const char*>(bytes), size};
}

/// Takes over a C library's object.
template <class Object, class Release>
auto owned(Object* object, Release release) {
  return std::unique_ptr<Object, Release>(object, release);
}

/// What a file says about a page.
struct Description {
  int width = 0;  ///< As stored.
  int height = 0;
  ExifTags exif;
  std::string xmp;
};

struct Picture {
  Plane grey;
  Plane alpha = {};     ///< 8-bit, with 0 on the holes; may be absent.
  bool lossy = false;   ///< Black may have come out as nearly black.
  bool turned = false;  ///< The format's library has applied the orientation.
};

/// Borrows a file's bytes. It does not change once it is made, so threads can share it.
class Decoder {
 public:
  virtual ~Decoder() = default;

  virtual int pages() const { return 1; }
  virtual Description describe(int page) const = 0;
  virtual Picture decode(int page) const = 0;
};

// Each exists only in a build that has its library.
std::unique_ptr<Decoder> open_jpeg(std::string_view bytes);
std::unique_ptr<Decoder> open_png(std::string_view bytes);
std::unique_ptr<Decoder> open_tiff(std::string_view bytes);
std::unique_ptr<Decoder> open_webp(std::string_view bytes);
std::unique_ptr<Decoder> open_heif(std::string_view bytes);
std::unique_ptr<Decoder> open_with_opencv(std::string_view bytes);

}  // namespace cudasift::io
