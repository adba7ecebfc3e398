#include "io/tiff_pixels.hpp"

#include <algorithm>
#include <cstdlib>

#include "io/tiff_bands.hpp"

namespace cudasift::io {
namespace {

constexpr ttag_t kGeoKeyTag = 34735;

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

bool has_separate_planes(const TiffFile& tiff) {
  return tiff.short_or(TIFFTAG_PLANARCONFIG, 0) == PLANARCONFIG_SEPARATE;
}

// Holds one tile or strip at a time, of only the bands that are wanted.
template <class Sample>
class BlockReader {
 public:
  BlockReader(const TiffFile& tiff, const Bands& bands, int slice)
      : tiff_(tiff), bands_(bands), slice_(slice), block_(tiff), mixer_(bands, block_.width) {
    const int interleaved = separate_ ? 1 : bands.total;
    tiff.check(8 * row_bytes_ >= block_.width * bands.format.bits() * interleaved);
    constexpr double kMostBlockBytes = 16.0 * kMaxImagePixels;
    if (1.0 * row_bytes_ * block_.height * planes_ > kMostBlockBytes) throw too_large();
  }

  Picture read() {
    Picture picture{Plane(tiff_.width(), tiff_.height(), bands_.format.depth())};
    const int width = picture.grey.width;
    const int height = picture.grey.height;
    if (bands_.may_have_holes()) picture.alpha = Plane(width, height);
    const bool in_place = is_stored_as_wanted();
    const auto buffer = scratch<std::uint8_t>(in_place ? 1 : planes_ * row_bytes_ * block_.height);
    for (int top = 0; top < height; top += block_.height) {
      for (int left = 0; left < width; left += block_.width) {
        const Area area{left, top, std::min<int>(block_.width, width - left),
                        std::min<int>(block_.height, height - top)};
        if (is_left_out(area)) {
          leave_hole(area, picture);
        } else if (in_place) {
          decode(area, 0, picture.grey.row<Sample>(top));
        } else {
          decode_and_mix(area, buffer.get(), picture);
        }
      }
    }
    settle_alpha(bands_.alpha, picture);
    return picture;
  }

 private:
  // The part of a block that lies in the picture.
  struct Area {
    int left;
    int top;
    int columns;
    int rows;
  };

  bool is_stored_as_wanted() const {
    return !tiled_ && bands_.total == 1 && bands_.colour == Bands::Colour::grey &&
           !bands_.may_have_holes() && bands_.format.is<Sample>() &&
           tiff_.short_or(TIFFTAG_COMPRESSION, 0) != COMPRESSION_JPEG;
  }

  std::uint32_t index_of(const Area& area, int band) const {
    return tiled_ ? TIFFComputeTile(tiff_, area.left, area.top, 0, band)
                  : TIFFComputeStrip(tiff_, area.top, band);
  }

  // A sparse map stores no block where it has no data. In any other file that is damage.
  bool is_left_out(const Area& area) const {
    return TIFFGetStrileByteCount(tiff_, index_of(area, 0)) == 0 &&
           (tiff_.has(kGeoKeyTag) || tiff_.has(kNoDataTag));
  }

  static void leave_hole(const Area& area, Picture& picture) {
    if (!picture.alpha) picture.alpha = opaque_like(picture.grey);
    for (int y = area.top; y < area.top + area.rows; ++y) {
      std::fill_n(picture.grey.row<Sample>(y) + area.left, area.columns, 0);
      std::fill_n(picture.alpha.row(y) + area.left, area.columns, 0);
    }
  }

  void decode(const Area& area, int band, void* destination) const {
    const std::uint32_t index = index_of(area, band);
    const tmsize_t size = row_bytes_ * (tiled_ ? block_.height : area.rows);
    if (slice_ == 0) {
      const auto read_block = tiled_ ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
      return tiff_.check(read_block(tiff_, index, destination, size) == size);
    }
    const std::size_t start =
        TIFFGetStrileOffset(tiff_, index) + std::size_t{1} * slice_ * row_bytes_ * tiff_.height();
    std::string stored(tiff_.bytes().substr(std::min(start, tiff_.bytes().size()), size));
    if (static_cast<tmsize_t>(stored.size()) < size) throw Error(kTruncated);
    tiff_.check(TIFFReadFromUserBuffer(tiff_, index, stored.data(), size, destination, size) != 0);
  }

  void decode_and_mix(const Area& area, std::uint8_t* buffer, Picture& picture) {
    const auto row = [&](std::size_t plane, int y) {
      return buffer + (plane * block_.height + y) * row_bytes_;
    };
    for (std::size_t i = 0; i < planes_; ++i) decode(area, bands_.wanted[i], row(i, 0));
    for (int y = 0; y < area.rows; ++y) {
      for (std::size_t i = 0; i < bands_.wanted.size(); ++i) {
        bands_.format.unpack(row(separate_ ? i : 0, y), separate_ ? 0 : bands_.wanted[i],
                             separate_ ? 1 : bands_.total, area.columns, mixer_.band(i));
      }
      mixer_.write_grey(picture.grey.row<Sample>(area.top + y) + area.left, area.columns);
      if (!bands_.may_have_holes()) continue;
      mixer_.write_alpha(picture.alpha.row(area.top + y) + area.left, area.columns);
    }
  }

  const TiffFile& tiff_;
  const Bands& bands_;
  int slice_;
  Block block_;
  BandMixer<Sample> mixer_;
  bool tiled_ = TIFFIsTiled(tiff_) != 0;
  bool separate_ = has_separate_planes(tiff_);
  std::size_t planes_ = separate_ ? bands_.wanted.size() : 1;
  tmsize_t row_bytes_ = tiled_ ? TIFFTileRowSize(tiff_) : TIFFScanlineSize(tiff_);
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
  int photometric = tiff.short_or(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (photometric == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
      !has_separate_planes(tiff)) {
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    photometric = PHOTOMETRIC_RGB;
  }
  if (compression == COMPRESSION_SGILOG || compression == COMPRESSION_SGILOG24) {
    TIFFSetField(tiff, TIFFTAG_SGILOGDATAFMT, SGILOGDATAFMT_FLOAT);
  }
  const Bands bands(tiff, photometric);
  // In other layouts of these two, the first band is the lightness.
  if ((photometric == PHOTOMETRIC_YCBCR || photometric == PHOTOMETRIC_CIELAB) &&
      bands.format.bits() == 8 && bands.total == 3) {
    return read_through_rgba(tiff);
  }
  return with_sample_type(bands.format.depth(), [&](auto zero) {
    return BlockReader<decltype(zero)>(tiff, bands, slice).read();
  });
}

}  // namespace

Picture read_tiff_pixels(const TiffFile& tiff, int slice) {
  require_size(tiff.width(), tiff.height());
  const int compression = tiff.short_or(TIFFTAG_COMPRESSION, COMPRESSION_NONE);
  // libtiff would call a library that is under the GPL.
  if (compression == COMPRESSION_JBIG) throw damaged("it is compressed with JBIG");
  if (tiff.find<std::uint32_t>(TIFFTAG_IMAGEDEPTH) > 1U) {
    throw damaged("it is a volume; save it as a stack of pages");
  }
  Picture picture = read_pixels(tiff, compression, slice);
  picture.lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG ||
                  compression == COMPRESSION_WEBP;
  return picture;
}

}  // namespace cudasift::io
