#pragma once

#include <array>
#include <cstdarg>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <tiffio.h>

namespace cudasift::io {

/// A quiet libtiff handle on bytes in memory, for one thread. It starts at the first directory.
class TiffFile {
 public:
  explicit TiffFile(std::string_view bytes);
  TiffFile(const TiffFile&) = delete;
  TiffFile& operator=(const TiffFile&) = delete;

  operator TIFF*() const { return tiff_.get(); }
  std::string_view bytes() const { return bytes_; }

  /// Throws the cause that libtiff last gave, unless the call `succeeded` and made no pixels up.
  void check(bool succeeded) const;

  /// A tag of one value. `Value` must be the type that libtiff documents for it.
  template <class Value>
  std::optional<Value> find(ttag_t tag) const {
    Value value{};
    return TIFFGetField(*this, tag, &value) != 0 ? std::optional(value) : std::nullopt;
  }
  int short_or(ttag_t tag, int otherwise) const {
    return find<std::uint16_t>(tag).value_or(otherwise);
  }
  /// A tag of text or bytes, which libtiff need not know, up to its first zero.
  std::string text(ttag_t tag) const;
  /// Whether the directory has this tag, which must be none of TIFF's basic ones.
  bool has(ttag_t tag) const;

  std::uint32_t width() const { return find<std::uint32_t>(TIFFTAG_IMAGEWIDTH).value_or(0); }
  std::uint32_t height() const { return find<std::uint32_t>(TIFFTAG_IMAGELENGTH).value_or(0); }

 private:
  static TiffFile& self(void* handle) { return *static_cast<TiffFile*>(handle); }
  static tmsize_t read(thandle_t handle, void* destination, tmsize_t count);
  static toff_t seek(thandle_t handle, toff_t offset, int origin);
  static int keep_error(TIFF*, void* handle, const char*, const char* format, va_list values);
  static int keep_warning(TIFF*, void* handle, const char*, const char* format, va_list values);

  std::string_view bytes_;
  toff_t position_ = 0;
  std::array<char, 256> message_{};
  bool made_pixels_up_ = false;
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace cudasift::io
