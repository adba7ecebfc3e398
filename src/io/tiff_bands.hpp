#pragma once

// From the bands of a TIFF's pixels to grey and alpha.

#include <algorithm>
#include <cfloat>
#include <optional>
#include <vector>

#include "base/luma.hpp"
#include "io/opacity.hpp"
#include "io/tiff_file.hpp"
#include "io/tiff_samples.hpp"

namespace cudasift::io {

inline constexpr ttag_t kNoDataTag = 42113;

/// What each band of the current directory means.
struct Bands {
  enum class Colour { grey, inverted, palette, rgb, cmyk };
  enum class Alpha { none, straight, premultiplied, undeclared };

  Bands(const TiffFile& tiff, int photometric);

  bool may_have_holes() const { return alpha != Alpha::none || no_data; }

  SampleFormat format;
  int total;
  Colour colour = Colour::grey;
  Alpha alpha = Alpha::none;
  std::vector<int> wanted;   ///< The bands of the colour, then that of the alpha.
  std::vector<int> palette;  ///< The grey of each index.
  std::optional<double> no_data;
};

/// Converts rows of up to `width` pixels, once each wanted band is unpacked into `band`.
template <class Sample>
class BandMixer {
 public:
  BandMixer(const Bands& bands, std::size_t width)
      : bands_(bands), width_(width), rows_(bands.wanted.size() * width) {}

  Sample* band(std::size_t wanted) { return &rows_[wanted * width_]; }

  void write_grey(Sample* grey, int count) const {
    mix(grey, count);
    if (bands_.format.is<Sample>() || bands_.colour == Bands::Colour::palette) return;
    // Samples of 1 to 15 bits are spread over their type's range.
    if constexpr (std::is_same_v<Sample, std::uint8_t>) {
      const float gain = 255.0F / white();
      for (int x = 0; x < count; ++x) grey[x] = static_cast<int>(gain * (grey[x] + 0.001F));
    } else if constexpr (std::is_same_v<Sample, std::uint16_t>) {
      for (int x = 0, shift = 16 - bands_.format.bits(); x < count; ++x) grey[x] <<= shift;
    }
  }

  void write_alpha(std::uint8_t* alpha, int count) {
    int colours = static_cast<int>(bands_.wanted.size());
    if (bands_.alpha == Bands::Alpha::none) {
      std::fill_n(alpha, count, 255);
    } else {
      const Sample* source = band(--colours);
      std::transform(source, source + count, alpha,
                     [bits = bands_.format.bits()](Sample value) { return opacity(value, bits); });
    }
    if (!bands_.no_data) return;
    // An integer colour with one band at the value, such as pure red, is still data.
    const int enough = kIsFloat ? 1 : colours;
    // The tag is text, which often gives a float in too few digits.
    const double value = *bands_.no_data;
    const double tolerance = kIsFloat ? 16 * FLT_EPSILON * std::abs(value) : 0;
    for (int x = 0; x < count; ++x) {
      int missing = 0;
      for (int i = 0; i < colours; ++i) missing += std::abs(band(i)[x] - value) <= tolerance;
      if (missing >= enough) alpha[x] = 0;
    }
  }

 private:
  static constexpr bool kIsFloat = std::is_floating_point_v<Sample>;

  Sample white() const {
    if (kIsFloat) return 1;
    return (std::uint64_t{1} << (bands_.format.bits() - std::is_signed_v<Sample>)) - 1;
  }

  void mix(Sample* grey, int count) const {
    const auto each_pixel = [grey, count, first = rows_.data()](auto grey_of) {
      for (int x = 0; x < count; ++x) grey[x] = static_cast<Sample>(grey_of(first + x));
    };
    const std::size_t next = width_;
    const Sample top = white();
    const Sample black_plus_white = std::is_signed_v<Sample> && !kIsFloat ? -1 : top;
    switch (bands_.colour) {
      case Bands::Colour::grey:
        return each_pixel([](const Sample* pixel) { return *pixel; });
      case Bands::Colour::inverted:
        return each_pixel([=](const Sample* pixel) { return black_plus_white - *pixel; });
      case Bands::Colour::palette:
        return each_pixel([palette = bands_.palette.data()](const Sample* pixel) {
          return palette[static_cast<int>(*pixel)];
        });
      case Bands::Colour::rgb:
        return each_pixel(
            [=](const Sample* pixel) { return luma(pixel[0], pixel[next], pixel[2 * next]); });
      case Bands::Colour::cmyk:
        return each_pixel([=](const Sample* pixel) {
          const auto unprinted = [&](int ink) { return 1.0 * top - pixel[ink * next]; };
          const auto light = [&](int ink) -> Sample { return unprinted(ink) * unprinted(3) / top; };
          return luma(light(0), light(1), light(2));
        });
    }
  }

  const Bands& bands_;
  std::size_t width_;
  std::vector<Sample> rows_;
};

/// Does what can be done only once the whole alpha is known.
void settle_alpha(Bands::Alpha kind, Picture& picture);

}  // namespace cudasift::io
