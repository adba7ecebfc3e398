#include "io/tiff_bands.hpp"

#include <limits>

#include "io/text.hpp"

namespace cudasift::io {
namespace {

// The alpha's kind, and the count of the bands before it.
std::pair<Bands::Alpha, int> declared_alpha(const TiffFile& tiff, int total) {
  std::uint16_t extras = 0;
  const std::uint16_t* kinds = nullptr;
  TIFFGetField(tiff, TIFFTAG_EXTRASAMPLES, &extras, &kinds);
  for (int band = std::max(1, total - extras); band < total; ++band) {
    const int kind = kinds[band - total + extras];
    if (kind == EXTRASAMPLE_ASSOCALPHA) return {Bands::Alpha::premultiplied, band};
    if (kind == EXTRASAMPLE_UNASSALPHA) return {Bands::Alpha::straight, band};
  }
  return {Bands::Alpha::none, total};
}

std::vector<int> grey_palette(const TiffFile& tiff, const SampleFormat& format) {
  const std::uint16_t* red = nullptr;
  const std::uint16_t* green = nullptr;
  const std::uint16_t* blue = nullptr;
  if ((format.depth() != Depth::u8 && format.depth() != Depth::u16) ||
      TIFFGetField(tiff, TIFFTAG_COLORMAP, &red, &green, &blue) == 0) {
    throw damaged("its palette is missing or invalid");
  }
  const int size = 1 << format.bits();
  // Old writers put 8-bit values in the 16-bit entries.
  int all_bits = 0;
  for (int i = 0; i < size; ++i) all_bits |= red[i] | green[i] | blue[i];
  const int shift = format.depth() == Depth::u8 && all_bits > 255 ? 8 : 0;
  std::vector<int> greys(size);
  for (int i = 0; i < size; ++i) {
    greys[i] = luma(red[i] >> shift, green[i] >> shift, blue[i] >> shift);
  }
  return greys;
}

template <class Sample>
void undo_premultiplying(Picture& picture) {
  using Limits = std::numeric_limits<Sample>;
  Sample* grey = picture.grey.row<Sample>(0);
  const std::uint8_t* alpha = picture.alpha.row(0);
  for (std::size_t i = 0; i < picture.grey.size(); ++i) {
    if (alpha[i] == 0 || alpha[i] == 255) continue;
    grey[i] = std::clamp<double>(grey[i] * 255.0 / alpha[i], Limits::lowest(), Limits::max());
  }
}

}  // namespace

Bands::Bands(const TiffFile& tiff, int photometric)
    : format(tiff.short_or(TIFFTAG_BITSPERSAMPLE, 1),
             tiff.short_or(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_UINT)),
      total(tiff.short_or(TIFFTAG_SAMPLESPERPIXEL, 1)),
      wanted{0} {
  if (double value = 0; text_stream(tiff.text(kNoDataTag)) >> value) no_data = value;
  const auto [declared, colours] = declared_alpha(tiff, total);
  // GDAL calls a colour picture of more than 8 bits a grey one with extra bands.
  const bool unlabelled_rgb =
      photometric == PHOTOMETRIC_MINISBLACK && format.bits() > 8 && (colours == 3 || colours == 4);
  if ((photometric == PHOTOMETRIC_RGB && colours >= 3) || unlabelled_rgb) {
    colour = Colour::rgb;
    wanted = {0, 1, 2};
  } else if (photometric == PHOTOMETRIC_SEPARATED && colours >= 4) {
    colour = Colour::cmyk;
    wanted = {0, 1, 2, 3};
  } else if (photometric == PHOTOMETRIC_MINISWHITE || photometric == PHOTOMETRIC_SEPARATED) {
    colour = Colour::inverted;
  } else if (photometric == PHOTOMETRIC_PALETTE) {
    colour = Colour::palette;
    palette = grey_palette(tiff, format);
  } else if (photometric == PHOTOMETRIC_LOGLUV && colours == 3) {
    wanted = {1};  // The Y of XYZ.
  }

  if (declared != Alpha::none) {
    alpha = declared;
    wanted.push_back(colours);
  } else if (photometric == PHOTOMETRIC_RGB && total == 4 && !no_data) {
    alpha = Alpha::undeclared;
    wanted.push_back(3);
  }
}

void settle_alpha(Bands::Alpha kind, Picture& picture) {
  const auto count = [&](std::uint8_t value) -> std::size_t {
    return std::count(picture.alpha.row(0), picture.alpha.row(picture.alpha.height), value);
  };
  if (kind == Bands::Alpha::none || !has_zero(picture.alpha)) return;
  if (kind == Bands::Alpha::premultiplied) {  // A hole's soft edge would be a dark rim.
    with_sample_type(picture.grey.depth,
                     [&](auto zero) { undo_premultiplying<decltype(zero)>(picture); });
  } else if (kind == Bands::Alpha::undeclared) {
    // The band may be infrared or padding. Alpha is mostly clear or opaque, and not all clear.
    const std::size_t opaque = count(255);
    if (opaque == 0 || opaque + count(0) < picture.alpha.size() * 3 / 4) picture.alpha = {};
  }
}

}  // namespace cudasift::io
