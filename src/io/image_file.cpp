#include "io/image_file.hpp"

#include <algorithm>
#include <cmath>
#include <fstream>

#include <opencv2/imgcodecs.hpp>

#include "io/file_error.hpp"
#include "io/output_file.hpp"
#include "io/truncation.hpp"

namespace cudasift::io {
namespace {

namespace fs = std::filesystem;

// cv::imread gives no reason for a failure, so the common ones are looked for first.
void require_whole_file(const fs::path& path) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) {  // Opening a pipe would block.
    throw FileError(path, error ? error.message() : "not a regular file");
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw FileError(path);
  if (fs::is_empty(path)) throw FileError(path, "the file is empty");
  if (is_truncated(file)) throw FileError(path, "the file is truncated");
}

cv::Mat decode_grey(const fs::path& path, Turn turn = Turn::as_shown) {
  require_whole_file(path);
  if (!cv::haveImageReader(path)) throw FileError(path, "not an image in a known format");
  try {
    const int turning = turn == Turn::as_stored ? cv::IMREAD_IGNORE_ORIENTATION : 0;
    cv::Mat pixels = cv::imread(path, cv::IMREAD_GRAYSCALE | cv::IMREAD_ANYDEPTH | turning);
    if (pixels.empty()) throw FileError(path, "the image is damaged or its encoding unsupported");
    return pixels;
  } catch (const cv::Exception& error) {
    // OpenCV checks the header against the same limits as ours, but reports a bare assertion.
    if (error.err.find("CV_IO_MAX_IMAGE") != std::string::npos) {
      throw FileError(path, "the image is too large; the limits are " +
                                std::to_string(kMaxImageSide) + " pixels a side and " +
                                std::to_string(kMaxImagePixels) + " in all");
    }
    throw FileError(path, "cannot be decoded: " + error.err);
  }
}

// Sensors store 10, 12 or 14 bits in 16-bit files. Read as 16 bits, they are nearly black.
float white_of_16_bits(const fs::path& path, const cv::Mat& pixels) {
  constexpr int kLargest14BitValue = (1 << 14) - 1;
  const int brightest = static_cast<int>(cv::norm(pixels, cv::NORM_INF));
  if (brightest == 0 || brightest > kLargest14BitValue) return 65535;
  const int bits = std::max(8, (std::ilogb(brightest) + 2) / 2 * 2);
  throw FileError(path, cv::format("the brightest value in this 16-bit file is %d; give "
                                   "--white-level %d for %d-bit data, or 65535 for a dark picture",
                                   brightest, (1 << bits) - 1, bits));
}

}  // namespace

cv::Mat Image::to_8_bit() const {
  cv::Mat result;
  pixels.convertTo(result, CV_8U, 255.0 / white_level);
  return result;
}

Image read_image(const fs::path& path, float white_level, Turn turn) {
  cv::Mat pixels = decode_grey(path, turn);
  const bool given = white_level > 0;
  // A level meant for the deep files of a batch must not darken its 8-bit ones.
  if (pixels.depth() == CV_8U) return {pixels, given ? std::min(white_level, 255.0F) : 255};
  if (pixels.depth() == CV_16U) {
    return {pixels, given ? white_level : white_of_16_bits(path, pixels)};
  }
  if (!given) throw FileError(path, "float and signed pixels need --white-level");
  pixels.convertTo(pixels, CV_32F);
  return {pixels, white_level};
}

cv::Mat read_mask(const fs::path& path) {
  if (path.empty()) return {};
  return decode_grey(path) != 0;
}

void write_picture(const fs::path& path, const cv::Mat& picture) {
  std::vector<std::uint8_t> bytes;
  try {
    if (!cv::imencode(path.extension(), picture, bytes)) throw FileError(path, "cannot be encoded");
  } catch (const cv::Exception& error) {
    throw FileError(path, "cannot be encoded: " + error.err);
  }
  write_whole_file(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

}  // namespace cudasift::io
