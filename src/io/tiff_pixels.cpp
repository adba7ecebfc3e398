#include "io/tiff_pixels.hpp"

#include <algorithm>
#include <cfloat>
#include <cstdlib>
#include <limits>
#include <vector>

#include "io/luma.hpp"
#include "io/text.hpp"
#include "io/tiff_samples.hpp"

namespace cudasift::io {
namespace {

constexpr ttag_t kGeoKeyTag = 34735;
constexpr ttag_t kNoDataTag = 42113;

int short_tag(const TiffFile& tiff, ttag_t tag, int otherwise) {
  return tiff.find<std::uint16_t>(tag).value_or(otherwise);
}

// Zeroed, as a codec may leave part of a block unwritten. Pages that are never used cost nothing.
template <class Value>
auto scratch(std::size_t count) {
  auto memory = owned(static_cast<Value*>(std::calloc(count, sizeof(Value))), std::free);
  if (!memory) throw std::bad_alloc();
  return memory;
}

// The size of a tile, or of a strip.
struct Block {
  explicit Block(const TiffFile& tiff)
      : width(tiff.find<std::uint32_t>(TIFFTAG_TILEWIDTH).value_or(tiff.width())),
        height(tiff.find<std::uint32_t>(TIFFTAG_TILELENGTH)
                   .value_or(std::min(tiff.find<std::uint32_t>(TIFFTAG_ROWSPERSTRIP).value_or(~0U),
                                      tiff.height()))) {
    require_size(width, height);
  }

  std::int64_t width;
  std::int64_t height;
};

enum class Colour { grey, inverted, palette, rgb, cmyk };
enum class Alpha { straight, premultiplied, undeclared };

// Which of a pixel's samples make its grey, and which is its alpha.
struct Bands {
  Bands(const TiffFile& tiff, int photometric, const SampleFormat& format)
      : total(short_tag(tiff, TIFFTAG_SAMPLESPERPIXEL, 1)) {
    find_declared_alpha(tiff);
    const int colours = alpha.value_or(total);
    // GDAL calls a colour picture of more than 8 bits a grey one with extra bands.
    const bool unlabelled_rgb = photometric == PHOTOMETRIC_MINISBLACK && format.bits() > 8 &&
                                (colours == 3 || colours == 4);
    if ((photometric == PHOTOMETRIC_RGB && colours >= 3) || unlabelled_rgb) {
      colour = Colour::rgb;
      count = 3;
    } else if (photometric == PHOTOMETRIC_SEPARATED && colours >= 4) {
      colour = Colour::cmyk;
      count = 4;
    } else if (photometric == PHOTOMETRIC_MINISWHITE || photometric == PHOTOMETRIC_SEPARATED) {
      colour = Colour::inverted;
    } else if (photometric == PHOTOMETRIC_PALETTE) {
      colour = Colour::palette;
    } else if (photometric == PHOTOMETRIC_LOGLUV && total == 3) {
      first = 1;  // The Y of XYZ.
    }
    if (photometric == PHOTOMETRIC_RGB && colours == 4 && !alpha) {
      alpha = 3;
      alpha_kind = Alpha::undeclared;
    }
  }

  void find_declared_alpha(const TiffFile& tiff) {
    std::uint16_t extras = 0;
    const std::uint16_t* kinds = nullptr;
    TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
    for (int i = 0; i < extras && !alpha; ++i) {
      if (kinds[i] == EXTRASAMPLE_UNSPECIFIED || total - extras + i < 1) continue;
      alpha = total - extras + i;
      if (kinds[i] == EXTRASAMPLE_ASSOCALPHA) alpha_kind = Alpha::premultiplied;
    }
  }

  int total;
  Colour colour = Colour::grey;
  int first = 0;
  int count = 1;
  std::optional<int> alpha;
  Alpha alpha_kind = Alpha::straight;
};

// An undeclared fourth band may be infrared or padding. Alpha is mostly clear or opaque.
bool looks_like_alpha(const Plane& band) {
  const std::uint8_t* begin = band.row(0);
  const std::size_t clear = std::count(begin, begin + band.size(), 0);
  const std::size_t opaque = std::count(begin, begin + band.size(), 255);
  return opaque > 0 && clear + opaque > band.size() * 3 / 4;
}

template <class Sample>
class SampleReader {
 public:
  SampleReader(const TiffFile& tiff, const SampleFormat& format, const Bands& bands, int slice)
      : tiff_(tiff),
        format_(format),
        bands_(bands),
        slice_(slice),
        block_(tiff),
        tiled_(TIFFIsTiled(tiff) != 0),
        separate_(short_tag(tiff, TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE),
        row_bytes_(tiled_ ? TIFFTileRowSize(tiff) : TIFFScanlineSize(tiff)),
        picture_{Plane(tiff.width(), tiff.height(), format.depth())} {
    tiff.check(8 * row_bytes_ >= block_.width * format.bits() * (separate_ ? 1 : bands.total));
    if (double value = 0; text_stream(tiff.text(kNoDataTag)) >> value) no_data_ = value;
    if (bands.alpha || no_data_) picture_.alpha = Plane(tiff.width(), tiff.height());
    if (bands.colour == Colour::palette) read_palette();
    for (int i = 0; i < bands.count; ++i) wanted_.push_back(bands.first + i);
    if (bands.alpha) wanted_.push_back(*bands.alpha);
    rows_.resize(wanted_.size() * block_.width);
  }

  Picture read() && {
    const std::size_t block_bytes = row_bytes_ * block_.height;
    const std::size_t planes = separate_ ? wanted_.size() : 1;
    if (static_cast<double>(row_bytes_) * block_.height * planes > 16.0 * kMaxImagePixels) {
      throw too_large();
    }
    const bool in_place = is_stored_as_wanted();
    const auto blocks = scratch<std::uint8_t>(in_place ? 1 : planes * block_bytes);
    for (int top = 0; top < picture_.grey.height; top += block_.height) {
      const int rows = std::min<int>(block_.height, picture_.grey.height - top);
      for (int left = 0; left < picture_.grey.width; left += block_.width) {
        const int columns = std::min<int>(block_.width, picture_.grey.width - left);
        auto* data = in_place ? reinterpret_cast<std::uint8_t*>(grey_row(top)) : blocks.get();
        if (is_left_out(left, top)) {
          leave_hole(left, top, columns, rows);
          continue;
        }
        for (std::size_t i = 0; i < planes; ++i) {
          read_block(block_index(left, top, wanted_[i]), data + i * block_bytes, rows);
        }
        for (int y = 0; y < rows && !in_place; ++y) {
          unpack(data + y * row_bytes_, block_bytes, columns);
          convert_row(left, top + y, columns);
        }
      }
    }
    if (bands_.alpha_kind == Alpha::undeclared && !no_data_ && !looks_like_alpha(picture_.alpha)) {
      picture_.alpha = {};
    }
    return std::move(picture_);
  }

 private:
  Sample* grey_row(int y) const { return picture_.grey.template row<Sample>(y); }
  Sample* band_row(std::size_t wanted) { return &rows_[wanted * block_.width]; }

  Sample white() const {
    if constexpr (std::is_floating_point_v<Sample>) return 1;
    return static_cast<Sample>((std::uint64_t{1} << (format_.bits() - std::is_signed_v<Sample>)) -
                               1);
  }

  bool is_stored_as_wanted() const {
    return !tiled_ && bands_.total == 1 && bands_.colour == Colour::grey && !no_data_ &&
           format_.is<Sample>() && short_tag(tiff_, TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG;
  }

  std::uint32_t block_index(int left, int top, int band) const {
    return tiled_ ? TIFFComputeTile(tiff_, left, top, 0, band) : TIFFComputeStrip(tiff_, top, band);
  }

  // A sparse map stores no block where it has no data. In any other file that is damage.
  bool is_left_out(int left, int top) const {
    return TIFFGetStrileByteCount(tiff_, block_index(left, top, 0)) == 0 &&
           (tiff_.has(kGeoKeyTag) || tiff_.has(kNoDataTag));
  }

  void leave_hole(int left, int top, int columns, int rows) {
    if (!picture_.alpha) picture_.alpha = uniform_like(picture_.grey, 255);
    for (int y = top; y < top + rows; ++y) {
      std::fill_n(grey_row(y) + left, columns, 0);
      std::fill_n(picture_.alpha.row(y) + left, columns, 0);
    }
  }

  void read_block(std::uint32_t index, std::uint8_t* data, int rows) const {
    const tmsize_t size = row_bytes_ * (tiled_ ? block_.height : rows);
    if (slice_ == 0) {
      const auto decode = tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      return tiff_.check(decode(tiff_, index, data, size) == size);
    }
    const std::uint64_t start = TIFFGetStrileOffset(tiff_, index) +
                                std::uint64_t{1} * slice_ * row_bytes_ * picture_.grey.height;
    std::string stored(tiff_.bytes().substr(std::min(start, tiff_.bytes().size()), size));
    if (static_cast<tmsize_t>(stored.size()) < size) throw Error(kTruncated);
    tiff_.check(TIFFReadFromUserBuffer(tiff_, index, stored.data(), size, data, size) != 0);
  }

  void unpack(const std::uint8_t* row, std::size_t plane_pitch, int count) {
    for (std::size_t i = 0; i < wanted_.size(); ++i) {
      if (separate_) {
        format_.unpack(row + i * plane_pitch, 0, 1, count, band_row(i));
      } else {
        format_.unpack(row, wanted_[i], bands_.total, count, band_row(i));
      }
    }
  }

  void convert_row(int left, int y, int count) {
    Sample* grey = grey_row(y) + left;
    make_grey(grey, count);
    if (bands_.alpha_kind == Alpha::premultiplied) undo_premultiplying(grey, count);
    if (bands_.colour != Colour::palette) widen(grey, count);
    if (picture_.alpha) make_alpha(picture_.alpha.row(y) + left, count);
  }

  void make_grey(Sample* grey, int count) {
    const std::size_t pitch = block_.width;
    const Sample* bands = rows_.data();
    const Sample top = white();
    const auto each_pixel = [=](auto grey_of) {
      for (int x = 0; x < count; ++x) grey[x] = static_cast<Sample>(grey_of(bands + x));
    };
    switch (bands_.colour) {
      case Colour::grey:
        return each_pixel([](const Sample* pixel) { return *pixel; });
      case Colour::inverted:
        return each_pixel(
            [mirror = std::numeric_limits<Sample>::is_integer && std::is_signed_v<Sample>
                          ? static_cast<Sample>(-1)
                          : top](const Sample* pixel) { return mirror - *pixel; });
      case Colour::palette:
        return each_pixel([&](const Sample* pixel) { return palette_[static_cast<int>(*pixel)]; });
      case Colour::rgb:
        return each_pixel(
            [=](const Sample* pixel) { return luma(pixel[0], pixel[pitch], pixel[2 * pitch]); });
      case Colour::cmyk:
        return each_pixel([=](const Sample* pixel) {
          const auto light = [&](int ink) {
            return static_cast<Sample>((1.0 * top - pixel[ink * pitch]) *
                                       (1.0 * top - pixel[3 * pitch]) / top);
          };
          return luma(light(0), light(1), light(2));
        });
    }
  }

  // Otherwise a soft edge would be a dark rim.
  void undo_premultiplying(Sample* grey, int count) {
    const Sample* alpha = band_row(bands_.count);
    const double top = white();
    for (int x = 0; x < count; ++x) {
      if (alpha[x] <= 0 || alpha[x] >= top) continue;
      grey[x] = static_cast<Sample>(std::clamp<double>(grey[x] * top / alpha[x],
                                                       std::numeric_limits<Sample>::lowest(),
                                                       std::numeric_limits<Sample>::max()));
    }
  }

  // Samples of 1 to 15 bits are spread over their type's range.
  void widen(Sample* grey, int count) const {
    if (format_.is<Sample>()) return;
    if constexpr (std::is_same_v<Sample, std::uint8_t>) {
      for (int x = 0, top = white(); x < count; ++x) grey[x] = grey[x] * 255 / top;
    } else if constexpr (std::is_same_v<Sample, std::uint16_t>) {
      for (int x = 0, shift = 16 - format_.bits(); x < count; ++x) grey[x] <<= shift;
    }
  }

  void make_alpha(std::uint8_t* alpha, int count) {
    if (bands_.alpha && !(no_data_ && bands_.alpha_kind == Alpha::undeclared)) {
      std::transform(band_row(bands_.count), band_row(bands_.count) + count, alpha,
                     [bits = format_.bits()](Sample sample) { return opacity(sample, bits); });
    } else {
      std::fill_n(alpha, count, 255);
    }
    if (!no_data_) return;
    // A colour with one band at the no-data value, such as pure red, is still data.
    for (int x = 0; x < count; ++x) {
      int missing = 0;
      for (int i = 0; i < bands_.count; ++i) missing += is_no_data(band_row(i)[x]);
      if (missing >= (std::is_floating_point_v<Sample> ? 1 : bands_.count)) alpha[x] = 0;
    }
  }

  bool is_no_data(Sample sample) const {
    // The tag is text, which often gives a float in too few digits.
    const double tolerance = std::is_floating_point_v<Sample> ? 16 * FLT_EPSILON : 0;
    return std::abs(sample - *no_data_) <= tolerance * std::abs(*no_data_);
  }

  void read_palette() {
    const std::uint16_t* red = nullptr;
    const std::uint16_t* green = nullptr;
    const std::uint16_t* blue = nullptr;
    if (std::is_signed_v<Sample> || sizeof(Sample) > 2 ||
        TIFFGetField(tiff_, TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
      throw damaged("its palette is missing or invalid");
    }
    const int size = 1 << format_.bits();
    // Old writers put 8-bit values in the 16-bit entries.
    int all_bits = 0;
    for (int i = 0; i < size; ++i) all_bits |= red[i] | green[i] | blue[i];
    const int shift = sizeof(Sample) == 1 && all_bits > 255 ? 8 : 0;
    for (int i = 0; i < size; ++i) {
      palette_.push_back(luma(red[i] >> shift, green[i] >> shift, blue[i] >> shift));
    }
  }

  const TiffFile& tiff_;
  SampleFormat format_;
  Bands bands_;
  int slice_;
  Block block_;
  bool tiled_;
  bool separate_;
  tmsize_t row_bytes_;
  std::optional<double> no_data_;
  std::vector<Sample> palette_;
  std::vector<int> wanted_;   // The bands of the colour, then that of the alpha.
  std::vector<Sample> rows_;  // One row of a block for each of them.
  Picture picture_;
};

// libtiff converts the colour spaces that need tables or upsampling, though only to 8 bits.
Picture read_through_rgba(const TiffFile& tiff) {
  std::array<char, 1024> refusal{};
  TIFFRGBAImage converter{};
  if (TIFFRGBAImageBegin(&converter, tiff, 1, refusal.data()) == 0) throw damaged(refusal.data());
  const auto cleanup = owned(&converter, TIFFRGBAImageEnd);
  converter.req_orientation = converter.orientation;
  Plane grey(tiff.width(), tiff.height());
  const int most_rows = std::min<int>(Block(tiff).height, grey.height);
  const auto raster = scratch<std::uint32_t>(std::size_t{1} * grey.width * most_rows);
  for (int top = 0; top < grey.height; top += most_rows) {
    const int rows = std::min(most_rows, grey.height - top);
    converter.row_offset = top;
    tiff.check(TIFFRGBAImageGet(&converter, raster.get(), grey.width, rows) != 0);
    std::transform(raster.get(), raster.get() + grey.width * rows, grey.row(top), [](auto rgba) {
      return luma<14, std::uint8_t>(TIFFGetR(rgba), TIFFGetG(rgba), TIFFGetB(rgba));
    });
  }
  return {std::move(grey)};
}

Picture read_pixels(const TiffFile& tiff, int compression, int slice) {
  int photometric = short_tag(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
      short_tag(tiff, TIFFTAG_PLANARCONFIG, 0) != PLANARCONFIG_SEPARATE) {
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    photometric = PHOTOMETRIC_RGB;
  }
  if (compression == COMPRESSION_SGILOG || compression == COMPRESSION_SGILOG24) {
    TIFFSetField(tiff, TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
  }
  const SampleFormat format(short_tag(tiff, TIFFTAG_BITSPERSAMPLE, 1),
                            short_tag(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT));
  const Bands bands(tiff, photometric, format);
  // In other layouts of these two, the first band is the lightness.
  if ((photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_CIELAB) &&
      format.bits() == 8 && bands.total == 3) {
    return read_through_rgba(tiff);
  }
  return with_sample_type(format.depth(), [&](auto zero) {
    return SampleReader<decltype(zero)>(tiff, format, bands, slice).read();
  });
}

}  // namespace

Picture read_tiff_pixels(const TiffFile& tiff, int slice) {
  require_size(tiff.width(), tiff.height());
  const int compression = short_tag(tiff, TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  // libtiff would call a library that is under the GPL.
  if (compression == COMPRESSION_JBIG) throw damaged("it is compressed with JBIG");
  Picture picture = read_pixels(tiff, compression, slice);
  picture.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG ||
                  compression == COMPRESSION_WEBP;
  return picture;
}

}  // namespace cudasift::io
