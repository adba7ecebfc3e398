#pragma once

// Whether a JPEG's coded data is whole.
//
// A card's decoder reports no damage: it makes pixels up, even from the file before. So its result
// counts only if a walk over the Huffman codes finds just the blocks that the header promises, each
// with values that a picture can give. The walk makes no pixels. Any other file goes to libjpeg.

#include <cstdint>
#include <optional>
#include <vector>

#include "base/host_device.hpp"

namespace cudasift::io {

inline constexpr int kCoefficients = 64;
inline constexpr int kLongestCode = 16;

struct HuffmanTable {
  static constexpr int kQuickBits = 9;

  struct Code {
    std::uint8_t length;  ///< 0 for none.
    std::uint8_t symbol;
  };

  HuffmanTable() = default;
  /// From a file's table: `counts[n]` codes have n bits, from 1 on.
  HuffmanTable(const std::uint8_t* counts, const std::uint8_t* symbols_in_order);

  /// The code that these 16 bits begin with.
  CUDASIFT_HD Code operator[](std::uint32_t bits) const {
    const Code code = quick[bits >> (kLongestCode - kQuickBits)];
    return code.length != 0 ? code : search(bits, kQuickBits + 1);
  }

  CUDASIFT_HD Code search(std::uint32_t bits, int least_length) const {
    for (int length = least_length; length <= kLongestCode; ++length) {
      const int code = static_cast<int>(bits >> (kLongestCode - length));
      if (code < end_code[length])
        return {static_cast<std::uint8_t>(length), symbols[(code + to_symbol[length]) & 0xFF]};
    }
    return {};
  }

  Code quick[1 << kQuickBits];      ///< The short codes, by their first bits.
  int end_code[kLongestCode + 1];   ///< One past the last code of each length.
  int to_symbol[kLongestCode + 1];  ///< From a code of each length to its place in `symbols`.
  std::uint8_t symbols[256];
};

/// How the one scan of a baseline JPEG is coded. An MCU is its luma blocks, then one of each
/// chroma.
struct ScanFormat {
  int width;
  int height;
  int luma_blocks;  ///< In an MCU.
  int mcu_blocks;
  int blocks;                              ///< In all.
  int interval_blocks;                     ///< From one restart to the next.
  std::uint8_t luma_steps[kCoefficients];  ///< The quantiser's, in the order of the codes.
  HuffmanTable dc[3];                      ///< By component.
  HuffmanTable ac[3];
};

/// A scan with its markers and stuffed bytes taken out.
struct Scan {
  ScanFormat format;
  std::vector<std::uint32_t> interval_ends;  ///< In bits.
  std::vector<std::uint8_t> data;            ///< Whole 32-bit words, with some to spare.
};

/// Empty unless the file is of a kind that a card decodes as libjpeg does, and has all its markers.
std::optional<Scan> read_scan(const std::vector<std::uint8_t>& file);
/// The part of that which needs no libjpeg: `first` is where the coded data begins.
std::optional<Scan> unstuffed(const ScanFormat& format, const std::uint8_t* first,
                              const std::uint8_t* end);

/// A place between two blocks.
struct ScanCursor {
  std::uint32_t bit = 0;
  int place_in_mcu = 0;
  int blocks = 0;  ///< Those passed.
  int luma_dc = 0;
  bool has_restarted =
      false;  ///< `blocks` and `luma_dc` then no longer depend on where the walk began.
  bool is_sound = true;
};

class ScanWalker {
 public:
  CUDASIFT_HD ScanWalker(const ScanFormat& format, const std::uint32_t* interval_ends,
                         const std::uint8_t* data)
      : format_(format),
        interval_ends_(interval_ends),
        words_(reinterpret_cast<const std::uint32_t*>(data)),
        intervals_(ceil_div(format.blocks, format.interval_blocks)) {}

  CUDASIFT_HD std::uint32_t bits() const { return interval_ends_[intervals_ - 1]; }

  /// Walks whole blocks until it has reached `until`, which is at most `bits()`. It goes on after a
  /// fault, so a walk from a wrong place soon falls in step with the true codes.
  CUDASIFT_HD ScanCursor walk(ScanCursor at, std::uint32_t until) const {
    int interval = interval_at(at.bit);
    int index = 0;  // Of the block's next coefficient.
    float energy = 0;
    // One code a turn, so that the threads of a warp stay together.
    while (at.bit < until || index != 0) {
      const int component =
          at.place_in_mcu < format_.luma_blocks ? 0 : at.place_in_mcu - format_.luma_blocks + 1;
      const std::uint32_t next = peek(at.bit);
      const auto [length, symbol] =
          (index == 0 ? format_.dc : format_.ac)[component][next >> kLongestCode];
      const int size = symbol & 0xF;
      const int zeros = symbol >> 4;
      // An AC code with no value either ends the block or skips 16 zeros, which a value must
      // follow.
      const bool ends_early = index > 0 && symbol == 0;
      const bool is_in_range =
          index == 0 ? symbol <= kMostDcBits
          : size > 0 ? size <= kMostAcBits && index + zeros < kCoefficients
                     : ends_early || (zeros == kLongestRun && index + zeros + 1 < kCoefficients);
      at.bit += length != 0 ? length + size : 1;
      at.is_sound &= length != 0 && is_in_range;

      if (component == 0) {
        const int value = signed_value(next << length, size);
        if (index == 0) at.luma_dc += value;
        const float coefficient = static_cast<float>(index == 0 ? at.luma_dc : value) *
                                  format_.luma_steps[(index + zeros) % kCoefficients];
        energy += coefficient * coefficient;
      }
      index += zeros + 1;
      const std::uint32_t end = interval_ends_[interval];
      if (!ends_early && index < kCoefficients && at.bit <= end) continue;

      at.is_sound &= energy <= kMostEnergy;
      index = 0;
      energy = 0;
      ++at.blocks;
      at.place_in_mcu = at.place_in_mcu + 1 < format_.mcu_blocks ? at.place_in_mcu + 1 : 0;
      if (at.bit >= end || is_padding(at.bit, end)) at = restart(at, interval++);
    }
    return at;
  }

 private:
  static constexpr int kLongestRun = 15;
  static constexpr int kMostDcBits = 11;
  static constexpr int kMostAcBits = 10;
  // A block of black and white has a norm of 1024. Decoders clip differently far beyond that.
  static constexpr float kMostEnergy = 1200 * 1200;

  // The first `size` of these bits, as JPEG codes a number that is not near zero.
  CUDASIFT_HD static int signed_value(std::uint32_t bits, int size) {
    const int value = static_cast<int>(bits >> 1 >> (31 - size));
    return bits >> 31 != 0 ? value : value + 1 - (1 << size);
  }

  CUDASIFT_HD std::uint32_t word(std::uint32_t index) const {
#ifdef __CUDA_ARCH__
    return __byte_perm(words_[index], 0, 0x0123);
#else
    return __builtin_bswap32(words_[index]);
#endif
  }

  CUDASIFT_HD std::uint32_t peek(std::uint32_t bit) const {
    const std::uint64_t pair = std::uint64_t{word(bit / 32)} << 32 | word(bit / 32 + 1);
    return static_cast<std::uint32_t>(pair << bit % 32 >> 32);
  }

  // An interval's last byte is filled up with ones, which are no code.
  CUDASIFT_HD bool is_padding(std::uint32_t bit, std::uint32_t end) const {
    return end - bit < 8 && ~peek(bit) >> (32 - (end - bit)) == 0;
  }

  CUDASIFT_HD int interval_at(std::uint32_t bit) const {
    int first = 0;
    for (int last = intervals_ - 1; first < last;) {
      const int middle = (first + last) / 2;
      if (interval_ends_[middle] > bit) {
        last = middle;
      } else {
        first = middle + 1;
      }
    }
    return first;
  }

  CUDASIFT_HD ScanCursor restart(const ScanCursor& at, int interval) const {
    const std::uint32_t end = interval_ends_[interval];
    const int due =
        interval + 1 < intervals_ ? (interval + 1) * format_.interval_blocks : format_.blocks;
    return {end, 0, due, 0, true, at.is_sound && at.bit <= end && at.blocks == due};
  }

  const ScanFormat& format_;
  const std::uint32_t* interval_ends_;
  const std::uint32_t* words_;
  int intervals_;
};

}  // namespace cudasift::io
