#pragma once

// Writes the tests' files, as strings of bytes. Colour is in the file's order, except for OpenCV.

#include <functional>
#include <map>
#include <string>
#include <vector>

#include <opencv2/core.hpp>

#include <tiffio.h>

struct jpeg_compress_struct;

namespace cudasift::test {

std::string big_endian(std::uint64_t value, int bytes);

/// By OpenCV.
std::string encoded(const std::string& extension, const cv::Mat& image,
                    const std::vector<int>& parameters = {});

/// Of 1, 3 or 4 channels, with libjpeg's defaults as `adjust` leaves them.
std::string jpeg(const cv::Mat& image,
                 const std::function<void(jpeg_compress_struct*)>& adjust = {});
/// Puts an APPn segment first.
std::string with_segment(std::string jpeg, int n, const std::string& contents);

std::string png_chunk(const std::string& type, const std::string& contents);
/// Of one sample a byte, which is packed to `bits`. `chunks` go before the pixels.
std::string png(const cv::Mat& image, int colour_type, int bits = 8, bool interlaced = false,
                const std::string& chunks = "");

/// Lossless, from RGBA. Several frames make an animation.
std::string webp(const std::vector<cv::Mat>& frames, const std::string& exif = "",
                 const std::string& xmp = "");

struct AvifOptions {
  int bits = 8;
  int orientation = 1;
  std::string exif = "";
  std::string xmp = "";
  bool is_heic = false;  ///< The same container around HEVC, as phones save it.
};
/// Whether libheif has an encoder for that.
bool can_write_heic();
/// From 8-bit grey, or grey and alpha.
std::string avif(const std::vector<cv::Mat>& pages, const AvifOptions& options = {});

inline constexpr int kGrey = PHOTOMETRIC_MINISBLACK;

struct TiffPage {
  cv::Mat samples;
  int photometric = kGrey;
  std::map<ttag_t, int> tags = {};       ///< They may set the layout, and fewer bits a sample.
  std::function<void(TIFF*)> more = {};  ///< For tags that are not one integer.
  bool sparse = false;                   ///< Leaves out the blocks that are all zero.
};
/// `mode` is libtiff's: "wb" for big-endian, "w8" for BigTIFF.
std::string tiff(const std::vector<TiffPage>& pages, const char* mode = "w");
std::function<void(TIFF*)> extra_samples(const std::vector<std::uint16_t>& kinds);
std::function<void(TIFF*)> no_data(const std::string& value);

/// A tag's type, count and big-endian bytes.
struct ExifValue {
  ExifValue(int number);
  ExifValue(const char* text);
  ExifValue(std::initializer_list<double> fractions);
  ExifValue(int value_type, int value_count, std::string value_bytes);

  int type;
  int count;
  std::string bytes;
};
using ExifDirectory = std::map<int, ExifValue>;
struct Exif {
  ExifDirectory image = {};
  ExifDirectory photo = {};
  ExifDirectory gps = {};
};
/// With 8-bit `pixels` it is a whole TIFF, whose tags follow them.
std::string exif_block(Exif exif, const cv::Mat& pixels = {});
std::string with_exif(const std::string& jpeg, const Exif& exif);

}  // namespace cudasift::test
