#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace cudasift::io {

/// How a JPEG is coded.
struct JpegHeader {
  enum class Colour { unknown, grey, rgb, ycbcr, cmyk, ycck };
  struct Sampling {
    int horizontal = 0;
    int vertical = 0;
  };

  int width = 0;  ///< As stored.
  int height = 0;
  int precision = 0;
  int components = 0;
  Colour colour = Colour::unknown;
  std::array<Sampling, 4> sampling{};  ///< 4:2:0 is {2, 2}, {1, 1}, {1, 1}.
  bool progressive = false;
  bool arithmetic = false;
  bool single_scan = false;
  bool has_huffman_tables = false;  ///< Frames of Motion JPEG leave them out.
  bool irregular = false;           ///< libjpeg warned of something, such as stray bytes.
  int restart_interval = 0;         ///< In MCUs; 0 for none.
  /// The offset just past the end marker, if there is one. Data may be missing before it.
  std::optional<std::size_t> end;
};

/// Decodes nothing. Empty unless libjpeg accepts the header. It exists where CUDASIFT_HAS_JPEG is
/// defined.
std::optional<JpegHeader> read_jpeg_header(const std::vector<std::uint8_t>& bytes);

}  // namespace cudasift::io
