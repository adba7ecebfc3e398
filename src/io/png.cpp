#include <algorithm>
#include <array>
#include <cstdio>
#include <cstdlib>
#include <iomanip>

#include <png.h>

#include "io/decoder.hpp"
#include "io/opacity.hpp"
#include "io/text.hpp"

namespace cudasift::io {
namespace {

// ImageMagick and GIMP keep EXIF in a text chunk, as a name, a length and lines of hexadecimal.
std::string from_raw_profile(std::string_view text) {
  std::istringstream stream = text_stream(text);
  std::string word;
  stream >> word >> word;
  std::string bytes;
  while (stream >> std::setw(2) >> word) {
    bytes += static_cast<char>(std::strtol(word.c_str(), nullptr, 16));
  }
  return bytes;
}

// One pass of libpng over a file.
class PngReader {
 public:
  explicit PngReader(std::string_view bytes)
      : unread_(bytes),
        png_(png_create_read_struct(PNG_LIBPNG_VER_STRING, this, fail,
                                    [](png_structp, png_const_charp) {})),
        info_(png_create_info_struct(png_)) {
    if (info_ == nullptr) {
      png_destroy_read_struct(&png_, nullptr, nullptr);
      throw std::bad_alloc();
    }
    png_set_read_fn(png_, this, read);
    png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours give a better message.
  }
  PngReader(const PngReader&) = delete;
  PngReader& operator=(const PngReader&) = delete;
  ~PngReader() { png_destroy_read_struct(&png_, &info_, nullptr); }

  // Tags may follow the pixels, which are stepped over as if they were an unknown chunk.
  void read_all_but_pixels() {
    guarded([&] {
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, unsigned_data("IDAT"), 1);
      png_set_read_user_chunk_fn(png_, nullptr, [](png_structp, png_unknown_chunkp) { return 1; });
      png_set_chunk_malloc_max(png_, std::max(unread_.size(), png_get_chunk_malloc_max(png_)));
      png_set_crc_action(png_, PNG_CRC_QUIET_USE, PNG_CRC_DEFAULT);
      png_read_info(png_, info_);
      require_size(width(), height());
      png_read_end(png_, info_);
    });
  }

  Description describe() const {
    png_uint_32 size = 0;
    png_bytep block = nullptr;
    png_get_eXIf_1(png_, info_, &size, &block);
    std::string exif(as_chars(block, size));
    if (exif.empty()) exif = from_raw_profile(text("Raw profile type exif"));
    if (exif.empty()) exif = from_raw_profile(text("Raw profile type APP1"));
    return {width(), height(), parse_exif(exif), std::string(text("XML:com.adobe.xmp"))};
  }

  Picture decode() {
    guarded([&] {
      png_read_info(png_, info_);
#ifdef PNG_IGNORE_ADLER32
      // The CRCs cover the pixels. Not earlier, as libpng knows an sRGB profile by this checksum.
      png_set_option(png_, PNG_IGNORE_ADLER32, PNG_OPTION_ON);
#endif
      png_set_expand(png_);
      png_set_rgb_to_gray(png_, PNG_ERROR_ACTION_NONE, 0.299, 0.587);
      if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) png_set_swap(png_);
      passes_ = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
    });
    return png_get_bit_depth(png_, info_) == 16 ? read_rows<std::uint16_t>(Depth::u16)
                                                : read_rows<std::uint8_t>(Depth::u8);
  }

 private:
  // libpng fails by longjmp, so `calls` may hold nothing that has a destructor.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(png_jmpbuf(png_)) == 0) return calls();
    throw ran_out_ ? Error(kTruncated) : damaged(message_.data());
  }

  [[noreturn]] static void fail(png_structp png, png_const_charp message) {
    auto& kept = static_cast<PngReader*>(png_get_error_ptr(png))->message_;
    std::snprintf(kept.data(), kept.size(), "%s", message);
    png_longjmp(png, 1);
  }

  static void read(png_structp png, png_bytep destination, std::size_t count) {
    PngReader& self = *static_cast<PngReader*>(png_get_io_ptr(png));
    self.ran_out_ = count > self.unread_.size();
    if (self.ran_out_) png_error(png, kTruncated);
    self.unread_.remove_prefix(self.unread_.copy(reinterpret_cast<char*>(destination), count));
  }

  int width() const { return static_cast<int>(png_get_image_width(png_, info_)); }
  int height() const { return static_cast<int>(png_get_image_height(png_, info_)); }

  std::string_view text(std::string_view key) const {
    png_textp texts = nullptr;
    for (int i = 0, count = png_get_text(png_, info_, &texts, nullptr); i < count; ++i) {
      if (texts[i].key == key) return texts[i].text;
    }
    return {};
  }

  template <class Sample>
  Picture read_rows(Depth depth) {
    Picture picture{Plane(width(), height(), depth)};
    const int columns = width();
    const bool has_alpha = png_get_channels(png_, info_) == 2;
    if (has_alpha) picture.alpha = Plane(columns, height());
    // Each pass of an interlaced file adds to the rows of the passes before.
    const std::size_t kept_rows = passes_ > 1 ? height() : 1;
    const std::unique_ptr<Sample[]> pairs(new Sample[has_alpha ? 2 * kept_rows * columns : 0]);
    guarded([&] {
      for (int pass = 1; pass <= passes_; ++pass) {
        for (int y = 0; y < picture.grey.height; ++y) {
          Sample* grey = picture.grey.row<Sample>(y);
          Sample* row = has_alpha ? &pairs[2 * (y % kept_rows) * columns] : grey;
          png_read_row(png_, reinterpret_cast<png_bytep>(row), nullptr);
          if (has_alpha && pass == passes_) split(row, columns, grey, picture.alpha.row(y));
        }
      }
    });
    return picture;
  }

  template <class Sample>
  static void split(const Sample* pairs, int count, Sample* grey, std::uint8_t* alpha) {
    for (int x = 0; x < count; ++x) {
      grey[x] = pairs[2 * x];
      alpha[x] = opacity(pairs[2 * x + 1]);
    }
  }

  std::string_view unread_;
  bool ran_out_ = false;
  int passes_ = 1;
  std::array<char, 256> message_{};
  png_structp png_;
  png_infop info_;
};

class PngDecoder final : public Decoder {
 public:
  explicit PngDecoder(std::string_view bytes) : bytes_(bytes), header_(bytes) {
    header_.read_all_but_pixels();
  }

  Description describe(int) const override { return header_.describe(); }
  Picture decode(int) const override { return PngReader(bytes_).decode(); }

 private:
  std::string_view bytes_;
  PngReader header_;
};

}  // namespace

std::unique_ptr<Decoder> open_png(std::string_view bytes) {
  return std::make_unique<PngDecoder>(bytes);
}

}  // namespace cudasift::io
