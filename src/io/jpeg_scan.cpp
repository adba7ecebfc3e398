#include "io/jpeg_scan.hpp"

#include <algorithm>
#include <cstring>

namespace cudasift::io {

HuffmanTable::HuffmanTable(const std::uint8_t* counts, const std::uint8_t* symbols_in_order)
    : quick{}, end_code{}, to_symbol{}, symbols{} {
  std::copy_n(symbols_in_order, sizeof symbols, symbols);
  for (int length = 1, first = 0, symbol = 0; length <= kLongestCode; ++length) {
    to_symbol[length] = symbol - first;
    end_code[length] = first + counts[length];
    // More codes than there is room for leave a table that knows none.
    if (end_code[length] >= 1 << length) {
      std::fill_n(end_code, length + 1, 0);
      return;
    }
    symbol += counts[length];
    first = 2 * end_code[length];
  }
  for (std::uint32_t bits = 0; bits < std::size(quick); ++bits) {
    const Code code = search(bits << (kLongestCode - kQuickBits), 1);
    if (code.length <= kQuickBits) quick[bits] = code;
  }
}

std::optional<Scan> unstuffed(const ScanFormat& format, const std::uint8_t* first,
                              const std::uint8_t* end) {
  constexpr std::ptrdiff_t kMostBytes = 1 << 28;  // So that the bits can be counted in 32.
  constexpr std::uint8_t kMarker = 0xFF;
  constexpr int kFirstRestart = 0xD0;
  constexpr int kEndOfImage = 0xD9;
  constexpr std::size_t kSpareBytes = 12;
  if (end - first > kMostBytes) return std::nullopt;
  const std::size_t intervals = ceil_div(format.blocks, format.interval_blocks);
  Scan scan{format, {}, {}};
  scan.data.reserve(end - first + kSpareBytes);
  std::vector<std::uint32_t>& ends = scan.interval_ends;
  while (ends.size() < intervals) {
    const auto* marker = static_cast<const std::uint8_t*>(std::memchr(first, kMarker, end - first));
    if (marker == nullptr || marker + 1 == end) return std::nullopt;
    const bool is_data = marker[1] == 0;
    scan.data.insert(scan.data.end(), first, marker + (is_data ? 1 : 0));
    first = marker + 2;
    if (is_data) continue;
    const auto bits = static_cast<std::uint32_t>(8 * scan.data.size());
    const int due = ends.size() + 1 < intervals ? kFirstRestart + static_cast<int>(ends.size() % 8)
                                                : kEndOfImage;
    if (marker[1] != due || bits == (ends.empty() ? 0 : ends.back())) return std::nullopt;
    ends.push_back(bits);
  }
  scan.data.resize((scan.data.size() + kSpareBytes) / 4 * 4);
  return scan;
}

}  // namespace cudasift::io
