#include "writers.hpp"

#include <cstdio>
#include <cstdlib>

#include <jpeglib.h>
#include <libheif/heif.h>
#include <png.h>
#include <webp/encode.h>
#include <webp/mux.h>
#include <zlib.h>
#include <opencv2/imgcodecs.hpp>

#include "reading.hpp"

namespace cudasift::test {
namespace {

using namespace std::string_literals;

WebPData webp_data(const std::string& bytes) {
  return {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()};
}

// Highest bit first, with each row padded to a byte.
cv::Mat packed(const cv::Mat& block, int bits) {
  const cv::Mat1i samples = scaled(block, CV_32S, 1).reshape(1);
  cv::Mat1b rows = cv::Mat1b::zeros(samples.rows, (samples.cols * bits + 7) / 8);
  for (int y = 0; y < rows.rows; ++y) {
    for (int i = 0; i < samples.cols * bits; ++i) {
      rows(y, i / 8) |= (samples(y, i / bits) >> (bits - 1 - i % bits) & 1) << (7 - i % 8);
    }
    // libtiff takes whole bytes in the machine's order.
    for (int i = 0; bits == 24 && i < rows.cols; i += 3) std::swap(rows(y, i), rows(y, i + 2));
  }
  return rows;
}

void write_blocks(TIFF* file, const TiffPage& page, const std::map<ttag_t, int>& tags) {
  std::vector<cv::Mat> planes{page.samples};
  if (tags.at(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE) cv::split(page.samples, planes);
  const bool tiled = tags.count(TIFFTAG_TILEWIDTH) > 0;
  const cv::Size size = tiled ? cv::Size(tags.at(TIFFTAG_TILEWIDTH), tags.at(TIFFTAG_TILELENGTH))
                              : cv::Size(page.samples.cols, tags.at(TIFFTAG_ROWSPERSTRIP));
  const std::size_t bits = tags.at(TIFFTAG_BITSPERSAMPLE);
  int index = 0;
  for (const cv::Mat& plane : planes) {
    for (int y = 0; y < plane.rows; y += size.height) {
      for (int x = 0; x < plane.cols; x += size.width, ++index) {
        const cv::Rect area = cv::Rect({x, y}, size) & cv::Rect({}, plane.size());
        if (page.sparse && cv::norm(plane(area)) == 0) continue;
        cv::Mat block = cv::Mat::zeros(tiled ? size : area.size(), plane.type());
        plane(area).copyTo(block(cv::Rect({}, area.size())));
        if (bits != 8 * block.elemSize1()) block = packed(block, bits);
        const auto write = tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip;
        CV_Assert(write(file, index, block.data, block.total() * block.elemSize()) > 0);
      }
    }
  }
}

void add_avif_plane(heif_image* image, heif_channel channel, const cv::Mat& values, int bits) {
  heif_image_add_plane(image, channel, values.cols, values.rows, bits);
  int pitch = 0;
  std::uint8_t* data = heif_image_get_plane(image, channel, &pitch);
  const int depth = bits > 8 ? CV_16U : CV_8U;
  values.convertTo(cv::Mat(values.size(), depth, data, pitch), depth, 1 << (bits - 8));
}

// Phones and the standard give the stored size and then the turn. libheif 1.15 writes the turn
// first, and then the turned size.
std::string with_size_before_turn(std::string bytes, cv::Size stored) {
  const std::size_t turn = bytes.find("irot");
  const std::size_t size = bytes.find("ispe");
  if (turn > size) return bytes;
  const std::string box =
      bytes.substr(size - 4, 12) + big_endian(stored.width, 4) + big_endian(stored.height, 4);
  return bytes.erase(size - 4, box.size()).insert(turn - 4, box);
}

// Appends the directory to `block`, after its long values, and returns its offset.
int append_directory(std::string& block, const ExifDirectory& directory) {
  std::string entries = big_endian(directory.size(), 2);
  for (const auto& [tag, value] : directory) {
    const bool fits = value.bytes.size() <= 4;
    entries += big_endian(tag, 2) + big_endian(value.type, 2) + big_endian(value.count, 4) +
               (fits ? (value.bytes + "\0\0\0"s).substr(0, 4) : big_endian(block.size(), 4));
    if (!fits) block += value.bytes;
  }
  const int offset = static_cast<int>(block.size());
  block += entries + big_endian(0, 4);
  return offset;
}

}  // namespace

std::string big_endian(std::uint64_t value, int bytes) {
  std::string result;
  while (bytes-- > 0) result += static_cast<char>(value >> (8 * bytes));
  return result;
}

std::string encoded(const std::string& extension, const cv::Mat& image,
                    const std::vector<int>& parameters) {
  std::vector<std::uint8_t> bytes;
  CV_Assert(cv::imencode(extension, image, bytes, parameters));
  return {bytes.begin(), bytes.end()};
}

std::string jpeg(const cv::Mat& image, const std::function<void(jpeg_compress_struct*)>& adjust) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct writer{};
  writer.err = jpeg_std_error(&errors);
  jpeg_create_compress(&writer);
  unsigned char* data = nullptr;
  unsigned long size = 0;
  jpeg_mem_dest(&writer, &data, &size);
  writer.image_width = image.cols;
  writer.image_height = image.rows;
  writer.input_components = image.channels();
  writer.in_color_space =
      std::map{std::pair{1, JCS_GRAYSCALE}, {3, JCS_RGB}, {4, JCS_CMYK}}.at(image.channels());
  jpeg_set_defaults(&writer);
  if (adjust) adjust(&writer);
  jpeg_start_compress(&writer, TRUE);
  for (int y = 0; y < image.rows; ++y) {
    auto* row = const_cast<JSAMPROW>(image.ptr(y));
    jpeg_write_scanlines(&writer, &row, 1);
  }
  jpeg_finish_compress(&writer);
  jpeg_destroy_compress(&writer);
  std::string bytes(data, data + size);
  std::free(data);
  return bytes;
}

std::string with_segment(std::string jpeg, int n, const std::string& contents) {
  return jpeg.insert(2, big_endian(0xFFE0 + n, 2) + big_endian(contents.size() + 2, 2) + contents);
}

std::string png_chunk(const std::string& type, const std::string& contents) {
  const std::string body = type + contents;
  return big_endian(contents.size(), 4) + body +
         big_endian(crc32(0, reinterpret_cast<const Bytef*>(body.data()), body.size()), 4);
}

std::string png(const cv::Mat& image, int colour_type, int bits, bool interlaced,
                const std::string& chunks) {
  std::string bytes;
  png_structp writer = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(writer);
  const auto append = [](png_structp self, png_bytep data, std::size_t size) {
    static_cast<std::string*>(png_get_io_ptr(self))->append(data, data + size);
  };
  png_set_write_fn(writer, &bytes, append, [](png_structp) {});
  png_set_IHDR(writer, info, image.cols, image.rows, bits, colour_type, interlaced, 0, 0);
  if (colour_type == PNG_COLOR_TYPE_PALETTE) {
    png_set_PLTE(writer, info, scene(3, {256, 1}).ptr<png_color>(), 1 << bits);
  }
  png_write_info(writer, info);
  bytes += chunks;
  png_set_packing(writer);
  for (int pass = png_set_interlace_handling(writer); pass > 0; --pass) {
    for (int y = 0; y < image.rows; ++y) png_write_row(writer, image.ptr(y));
  }
  png_write_end(writer, nullptr);
  png_destroy_write_struct(&writer, &info);
  return bytes;
}

std::string webp(const std::vector<cv::Mat>& frames, const std::string& exif,
                 const std::string& xmp) {
  WebPMux* mux = WebPMuxNew();
  for (const cv::Mat& rgba : frames) {
    std::uint8_t* data = nullptr;
    const std::size_t size =
        WebPEncodeLosslessRGBA(rgba.data, rgba.cols, rgba.rows, rgba.step, &data);
    WebPMuxFrameInfo frame{};
    frame.bitstream = {data, size};
    frame.id = WEBP_CHUNK_ANMF;
    frames.size() > 1 ? WebPMuxPushFrame(mux, &frame, 1)
                      : WebPMuxSetImage(mux, &frame.bitstream, 1);
    WebPFree(data);
  }
  const WebPMuxAnimParams animation{};
  if (frames.size() > 1) WebPMuxSetAnimationParams(mux, &animation);
  for (const auto& [name, chunk] : {std::pair{"EXIF", webp_data(exif)}, {"XMP ", webp_data(xmp)}}) {
    if (chunk.size > 0) WebPMuxSetChunk(mux, name, &chunk, 1);
  }
  WebPData whole{};
  CV_Assert(WebPMuxAssemble(mux, &whole) == WEBP_MUX_OK);
  std::string bytes(whole.bytes, whole.bytes + whole.size);
  WebPDataClear(&whole);
  WebPMuxDelete(mux);
  return bytes;
}

bool can_write_heic() {
  heif_init(nullptr);
  return heif_have_encoder_for_format(heif_compression_HEVC) != 0;
}

std::string avif(const std::vector<cv::Mat>& pages, const AvifOptions& options) {
  heif_init(nullptr);
  heif_context* context = heif_context_alloc();
  heif_encoder* encoder = nullptr;
  const auto format = options.is_heic ? heif_compression_HEVC : heif_compression_AV1;
  CV_Assert(heif_context_get_encoder_for_format(context, format, &encoder).code == 0);
  heif_encoder_set_lossy_quality(encoder, 98);
  heif_encoder_set_parameter_integer(encoder, "speed", 9);
  heif_encoding_options* encoding = heif_encoding_options_alloc();
  encoding->image_orientation = static_cast<heif_orientation>(options.orientation);
  for (const cv::Mat& page : pages) {
    std::vector<cv::Mat> planes;
    cv::split(page, planes);
    heif_image* image = nullptr;
    heif_image_create(page.cols, page.rows, heif_colorspace_YCbCr, heif_chroma_420, &image);
    add_avif_plane(image, heif_channel_Y, planes[0], options.bits);
    for (const heif_channel chroma : {heif_channel_Cb, heif_channel_Cr}) {
      add_avif_plane(image, chroma, cv::Mat1b((page.rows + 1) / 2, (page.cols + 1) / 2, 128),
                     options.bits);
    }
    if (planes.size() > 1) add_avif_plane(image, heif_channel_Alpha, planes[1], options.bits);
    heif_image_handle* handle = nullptr;
    CV_Assert(heif_context_encode_image(context, image, encoder, encoding, &handle).code == 0);
    const auto& [bits, orientation, exif, xmp, is_heic] = options;
    if (!exif.empty()) heif_context_add_exif_metadata(context, handle, exif.data(), exif.size());
    if (!xmp.empty()) heif_context_add_XMP_metadata(context, handle, xmp.data(), xmp.size());
    heif_image_handle_release(handle);
    heif_image_release(image);
  }
  const ScratchFolder folder;
  heif_context_write_to_file(context, (folder / "a.avif").c_str());
  heif_encoding_options_free(encoding);
  heif_encoder_release(encoder);
  heif_context_free(context);
  return with_size_before_turn(contents_of(folder / "a.avif"), pages[0].size());
}

std::string tiff(const std::vector<TiffPage>& pages, const char* mode) {
  const ScratchFolder folder;
  TIFF* file = TIFFOpen((folder / "a.tif").c_str(), mode);
  for (const TiffPage& page : pages) {
    const int depth = page.samples.depth();
    const bool is_signed = depth == CV_8S || depth == CV_16S || depth == CV_32S;
    std::map<ttag_t, int> tags = page.tags;
    tags.insert({{TIFFTAG_IMAGEWIDTH, page.samples.cols},
                 {TIFFTAG_IMAGELENGTH, page.samples.rows},
                 {TIFFTAG_BITSPERSAMPLE, 8 * page.samples.elemSize1()},
                 {TIFFTAG_SAMPLESPERPIXEL, page.samples.channels()},
                 {TIFFTAG_PHOTOMETRIC, page.photometric},
                 {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG},
                 {TIFFTAG_SAMPLEFORMAT, depth >= CV_32F ? SAMPLEFORMAT_IEEEFP
                                        : is_signed     ? SAMPLEFORMAT_INT
                                                        : SAMPLEFORMAT_UINT}});
    if (tags.count(TIFFTAG_TILEWIDTH) == 0) tags.emplace(TIFFTAG_ROWSPERSTRIP, 16);
    for (const auto& [tag, value] : tags) TIFFSetField(file, tag, value);
    if (page.more) page.more(file);
    write_blocks(file, page, tags);
    TIFFWriteDirectory(file);
  }
  TIFFClose(file);
  return contents_of(folder / "a.tif");
}

std::function<void(TIFF*)> extra_samples(const std::vector<std::uint16_t>& kinds) {
  return [=](TIFF* file) { TIFFSetField(file, TIFFTAG_EXTRASAMPLES, kinds.size(), kinds.data()); };
}

std::function<void(TIFF*)> no_data(const std::string& value) {
  return [=](TIFF* file) {
    static char name[] = "GDALNoData";
    const TIFFFieldInfo field{42113, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, name};
    TIFFMergeFieldInfo(file, &field, 1);
    TIFFSetField(file, field.field_tag, value.c_str());
  };
}

ExifValue::ExifValue(int value_type, int value_count, std::string value_bytes)
    : type(value_type), count(value_count), bytes(std::move(value_bytes)) {}

ExifValue::ExifValue(int number) : ExifValue(TIFF_SHORT, 1, big_endian(number, 2)) {}

ExifValue::ExifValue(const char* text)
    : ExifValue(TIFF_ASCII, std::strlen(text) + 1, std::string(text) + '\0') {}

ExifValue::ExifValue(std::initializer_list<double> fractions)
    : ExifValue(TIFF_RATIONAL, fractions.size(), "") {
  for (const double value : fractions) {
    bytes += big_endian(std::llround(10000 * value), 4) + big_endian(10000, 4);
  }
}

std::string exif_block(Exif exif, const cv::Mat& pixels) {
  const auto wide = [](int number) { return ExifValue(TIFF_LONG, 1, big_endian(number, 4)); };
  std::string block = "MM\0*\0\0\0\0"s;
  if (!pixels.empty()) {
    exif.image.insert({{TIFFTAG_IMAGEWIDTH, wide(pixels.cols)},
                       {TIFFTAG_IMAGELENGTH, wide(pixels.rows)},
                       {TIFFTAG_BITSPERSAMPLE, 8},
                       {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
                       {TIFFTAG_STRIPOFFSETS, wide(block.size())},
                       {TIFFTAG_STRIPBYTECOUNTS, wide(pixels.total())}});
    block.append(pixels.datastart, pixels.dataend);
  }
  for (const auto& [tag, tags] :
       {std::pair{TIFFTAG_EXIFIFD, exif.photo}, {TIFFTAG_GPSIFD, exif.gps}}) {
    if (!tags.empty()) exif.image.emplace(tag, wide(append_directory(block, tags)));
  }
  const int first = append_directory(block, exif.image);
  return block.replace(4, 4, big_endian(first, 4));
}

std::string with_exif(const std::string& jpeg, const Exif& exif) {
  return with_segment(jpeg, 1, "Exif\0\0"s + exif_block(exif));
}

}  // namespace cudasift::test
