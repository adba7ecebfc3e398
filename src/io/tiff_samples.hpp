#pragma once

// From TIFF's samples, of 1 to 64 bits, to the nearest type that holds them.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <tiff.h>

#include "io/decoder.hpp"

namespace cudasift::io {

class SampleFormat {
 public:
  /// `kind` is one of libtiff's SAMPLEFORMAT values.
  SampleFormat(int bits, int kind)
      : bits_(bits), signed_(kind == SAMPLEFORMAT_INT), float_(kind == SAMPLEFORMAT_IEEEFP) {
    const bool known_width =
        bits == 64 || (float_ ? bits == 16 || bits == 24 || bits == 32 : bits >= 1 && bits <= 32);
    if (kind > SAMPLEFORMAT_VOID) throw damaged("its samples are complex numbers");
    if (!known_width) throw damaged("its samples have " + std::to_string(bits) + " bits");
  }

  int bits() const { return bits_; }

  Depth depth() const {
    if (float_ || bits_ == 64) return Depth::f32;
    if (signed_) return bits_ <= 16 ? Depth::i16 : Depth::i32;
    return bits_ <= 8 ? Depth::u8 : bits_ <= 16 ? Depth::u16 : Depth::u32;
  }

  /// Whether the samples are stored as the type of `depth()`.
  template <class Sample>
  bool is() const {
    return bits_ == 8 * sizeof(Sample);
  }

  /// Takes `count` samples from `row`: number `first`, and every `stride` after it.
  template <class Sample>
  void unpack(const std::uint8_t* row, std::size_t first, std::size_t stride, int count,
              Sample* out) const {
    const auto take = [=](auto step, auto sample_at) {
      for (int x = 0; x < count; ++x) out[x] = static_cast<Sample>(sample_at(first + x * step));
    };
    if (bits_ == 1 && !signed_) {
      return take(stride, [row](std::size_t i) { return row[i / 8] >> (7 - i % 8) & 1; });
    }
    if (!is<Sample>()) return take(stride, [&](std::size_t i) { return convert<Sample>(row, i); });
    // The compiler vectorises a stride that it knows.
    const auto stored = [row](std::size_t i) { return load<Sample>(row, i); };
    if (stride == 1) return take(std::integral_constant<int, 1>(), stored);
    if (stride == 3) return take(std::integral_constant<int, 3>(), stored);
    if (stride == 4) return take(std::integral_constant<int, 4>(), stored);
    take(stride, stored);
  }

 private:
  template <class Value>
  static Value load(const std::uint8_t* row, std::size_t index) {
    Value value;
    std::memcpy(&value, row + index * sizeof value, sizeof value);
    return value;
  }

  // libtiff gives whole bytes in the machine's order, and all else with the highest bit first.
  std::uint32_t load_bits(const std::uint8_t* row, std::size_t index) const {
    if (bits_ == 16) return load<std::uint16_t>(row, index);
    if (bits_ == 24 && __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__) {
      return row[3 * index] | row[3 * index + 1] << 8 | row[3 * index + 2] << 16;
    }
    const std::size_t end = (index + 1) * bits_;
    std::uint64_t window = 0;
    for (std::size_t i = index * bits_ / 8; 8 * i < end; ++i) window = window << 8 | row[i];
    return window >> (-end % 8) & ((std::uint64_t{1} << bits_) - 1);
  }

  float from_short_float(std::uint32_t code) const {
    const int fraction_bits = bits_ == 16 ? 10 : 16;
    const int top_exponent = (1 << (bits_ - 1 - fraction_bits)) - 1;
    const int exponent = code >> fraction_bits & top_exponent;
    if (exponent == top_exponent) return NAN;
    const int leading_one = exponent > 0 ? 1 << fraction_bits : 0;
    const float magnitude =
        std::ldexp(static_cast<float>(leading_one + code % (1 << fraction_bits)),
                   std::max(exponent, 1) - top_exponent / 2 - fraction_bits);
    return code >> (bits_ - 1) != 0 ? -magnitude : magnitude;
  }

  template <class Sample>
  Sample convert(const std::uint8_t* row, std::size_t index) const {
    if constexpr (std::is_floating_point_v<Sample>) {
      if (bits_ < 64) return from_short_float(load_bits(row, index));
      if (float_) return load<double>(row, index);
      if (signed_) return load<std::int64_t>(row, index);
      return load<std::uint64_t>(row, index);
    } else {
      const std::int64_t sign = signed_ ? std::int64_t{1} << (bits_ - 1) : 0;
      return (load_bits(row, index) ^ sign) - sign;
    }
  }

  int bits_;
  bool signed_;
  bool float_;
};

}  // namespace cudasift::io
