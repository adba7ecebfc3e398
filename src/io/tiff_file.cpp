#include "io/tiff_file.hpp"

#include <cstdio>
#include <cstring>

#include "io/decoder.hpp"

namespace cudasift::io {

TiffFile::TiffFile(std::string_view bytes) : bytes_(bytes) {
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
  const auto size = [](thandle_t handle) -> toff_t { return self(handle).bytes_.size(); };
  // libtiff decodes straight from a mapped file, and never writes to it.
  const auto map = [](thandle_t handle, void** base, toff_t* length) {
    *base = const_cast<char*>(self(handle).bytes_.data());
    *length = self(handle).bytes_.size();
    return 1;
  };
  const auto unmap = [](thandle_t, void*, toff_t) {};
#if TIFFLIB_VERSION >= 20221213
  const auto options = owned(TIFFOpenOptionsAlloc(), TIFFOpenOptionsFree);
  if (!options) throw std::bad_alloc();
  TIFFOpenOptionsSetErrorHandlerExtR(options.get(), keep_error, this);
  TIFFOpenOptionsSetWarningHandlerExtR(options.get(), keep_warning, this);
  tiff_.reset(
      TIFFClientOpenExt("", "r", this, read, write, seek, close, size, map, unmap, options.get()));
#else
  // Before 4.5, libtiff can be silenced only for the whole process.
  [[maybe_unused]] static const std::array kFormerHandlers{TIFFSetErrorHandler(nullptr),
                                                           TIFFSetWarningHandler(nullptr)};
  tiff_.reset(TIFFClientOpen("", "r", this, read, write, seek, close, size, map, unmap));
#endif
  check(tiff_ != nullptr);
}

void TiffFile::check(bool succeeded) const {
  if (succeeded && !made_pixels_up_) return;
  // Some messages start with the file's name, which is empty here.
  const std::string message = message_.data() + std::strspn(message_.data(), ": ");
  throw damaged(message.empty() ? "invalid TIFF data" : message.substr(0, message.find('\n')));
}

std::string TiffFile::text(ttag_t tag) const {
  const TIFFField* field = TIFFFindField(*this, tag, TIFF_ANY);
  if (field == nullptr || TIFFDataWidth(TIFFFieldDataType(field)) != 1) return "";
  if (TIFFFieldPassCount(field) == 0) return find<const char*>(tag).value_or("");
  const auto counted = [&](auto count) {
    const char* data = nullptr;
    if (TIFFGetField(*this, tag, &count, &data) == 0 || data == nullptr) return std::string();
    return std::string(data, strnlen(data, count));
  };
  return TIFFFieldReadCount(field) == TIFF_VARIABLE2 ? counted(std::uint32_t())
                                                     : counted(std::uint16_t());
}

bool TiffFile::has(ttag_t tag) const {
  for (int i = 0; i < TIFFGetTagListCount(*this); ++i) {
    if (TIFFGetTagListEntry(*this, i) == tag) return true;
  }
  return false;
}

tmsize_t TiffFile::read(thandle_t handle, void* destination, tmsize_t count) {
  TiffFile& file = self(handle);
  if (file.position_ >= file.bytes_.size()) return 0;
  const std::size_t copied =
      file.bytes_.copy(static_cast<char*>(destination), count, file.position_);
  file.position_ += copied;
  return static_cast<tmsize_t>(copied);
}

toff_t TiffFile::seek(thandle_t handle, toff_t offset, int origin) {
  TiffFile& file = self(handle);
  if (origin == SEEK_CUR) offset += file.position_;
  if (origin == SEEK_END) offset += file.bytes_.size();
  return file.position_ = offset;
}

int TiffFile::keep_error(TIFF*, void* handle, const char*, const char* format, va_list values) {
  auto& message = self(handle).message_;
  std::vsnprintf(message.data(), message.size(), format, values);
  return 1;
}

// Where a strip of JPEG ends too soon, libtiff only passes libjpeg's warning on.
int TiffFile::keep_warning(TIFF*, void* handle, const char*, const char* format, va_list values) {
  decltype(message_) warning{};
  std::vsnprintf(warning.data(), warning.size(), format, values);
  if (std::strstr(warning.data(), "premature end of data") != nullptr) {
    self(handle).message_ = warning;
    self(handle).made_pixels_up_ = true;
  }
  return 1;
}

}  // namespace cudasift::io
