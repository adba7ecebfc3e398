#include <algorithm>
#include <csetjmp>
#include <cstdio>

// libjpeg's headers need <cstdio> before them, and this order.
#include <jpeglib.h>

#include <jerror.h>

#include "base/luma.hpp"
#include "io/decoder.hpp"
#include "io/jpeg_scan.hpp"

namespace cudasift::io {
namespace {

using namespace std::string_view_literals;

// One pass of libjpeg over a file, with the header read.
class JpegReader {
 public:
  explicit JpegReader(std::string_view bytes) : bytes_(bytes) {
    jpeg_.err = jpeg_std_error(&errors_);
    jpeg_.client_data = this;
    errors_.error_exit = fail;
    errors_.emit_message = remark;
    guarded([&] {
      jpeg_create_decompress(&jpeg_);
      jpeg_mem_src(&jpeg_, unsigned_data(bytes), bytes.size());
      jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xFFFF);
      jpeg_read_header(&jpeg_, TRUE);
    });
    require_size(jpeg_.image_width, jpeg_.image_height);
  }

  Description describe() const {
    return {static_cast<int>(jpeg_.image_width), static_cast<int>(jpeg_.image_height),
            parse_exif(segment_after(kExifPrefix)),
            std::string(segment_after("http://ns.adobe.com/xap/1.0/\0"sv))};
  }

  std::optional<Scan> scan() const {
    if (!is_plain_baseline()) return std::nullopt;
    const jpeg_component_info& luma = jpeg_.comp_info[0];
    ScanFormat format{};
    format.width = static_cast<int>(jpeg_.image_width);
    format.height = static_cast<int>(jpeg_.image_height);
    format.luma_blocks = luma.h_samp_factor * luma.v_samp_factor;
    format.mcu_blocks = format.luma_blocks + jpeg_.num_components - 1;
    format.blocks = format.mcu_blocks * ceil_div(format.width, DCTSIZE * luma.h_samp_factor) *
                    ceil_div(format.height, DCTSIZE * luma.v_samp_factor);
    format.interval_blocks = jpeg_.restart_interval > 0
                                 ? format.mcu_blocks * static_cast<int>(jpeg_.restart_interval)
                                 : format.blocks;
    // The codes zigzag along the block's diagonals.
    const UINT16* steps = jpeg_.quant_tbl_ptrs[luma.quant_tbl_no]->quantval;
    for (int diagonal = 0, index = 0; index < DCTSIZE2; ++diagonal) {
      for (int along = 0; along <= diagonal; ++along) {
        const int row = diagonal % 2 == 1 ? along : diagonal - along;
        const int column = diagonal - row;
        if (row < DCTSIZE && column < DCTSIZE)
          format.luma_steps[index++] = steps[row * DCTSIZE + column];
      }
    }
    for (int i = 0; i < jpeg_.num_components; ++i) {
      const JHUFF_TBL& dc = *jpeg_.dc_huff_tbl_ptrs[jpeg_.comp_info[i].dc_tbl_no];
      const JHUFF_TBL& ac = *jpeg_.ac_huff_tbl_ptrs[jpeg_.comp_info[i].ac_tbl_no];
      // libjpeg refuses such a table even if the scan never uses the symbol.
      if (*std::max_element(dc.huffval, std::end(dc.huffval)) > 0xF) return std::nullopt;
      format.dc[i] = {dc.bits, dc.huffval};
      format.ac[i] = {ac.bits, ac.huffval};
    }
    const JOCTET* first = jpeg_.src->next_input_byte;
    return unstuffed(format, first, first + jpeg_.src->bytes_in_buffer);
  }

  // Nothing after the last pixel is read, so the end marker may be missing and a trailer follow.
  Plane decode() {
    // Arithmetic coding pads its input with zeros, so only the marker shows that it is whole.
    if (jpeg_.arith_code && !has_end_marker()) throw Error(kTruncated);
    Plane grey(jpeg_.image_width, jpeg_.image_height);
    const bool has_inks = jpeg_.num_components == 4;
    std::vector<JSAMPLE> inks(has_inks ? 4 * grey.width : 0);
    jpeg_.out_color_space = has_inks ? JCS_CMYK : JCS_GRAYSCALE;
    jpeg_.buffered_image = jpeg_has_multiple_scans(&jpeg_);
    guarded([&] {
      jpeg_start_decompress(&jpeg_);
      if (jpeg_.buffered_image) read_scans();
      for (int y = 0; y < grey.height; ++y) {
        JSAMPROW row = has_inks ? inks.data() : grey.row(y);
        jpeg_read_scanlines(&jpeg_, &row, 1);
        if (has_inks) inks_to_grey(row, grey.width, grey.row(y));
      }
    });
    if (has_decoded_padding()) throw Error(kTruncated);
    return grey;
  }

 private:
  // Cards misread grey that claims to be subsampled and quantisers beyond 8 bits, and report
  // neither.
  bool is_plain_baseline() const {
    const bool is_grey = jpeg_.jpeg_color_space == JCS_GRAYSCALE;
    if (!is_grey && jpeg_.jpeg_color_space != JCS_YCbCr) return false;
    if (jpeg_.progressive_mode || jpeg_.arith_code || jpeg_.data_precision != 8 ||
        jpeg_.comps_in_scan != jpeg_.num_components || errors_.num_warnings > 0 || ran_out_)
      return false;
    if (jpeg_.Ss != 0 || jpeg_.Se != DCTSIZE2 - 1 || jpeg_.Ah != 0 || jpeg_.Al != 0) return false;
    for (int i = 0; i < jpeg_.num_components; ++i) {
      const jpeg_component_info& part = jpeg_.comp_info[i];
      const int most_samples = i == 0 && !is_grey ? 2 : 1;
      if (jpeg_.cur_comp_info[i] != &part || part.component_id > jpeg_.num_components ||
          std::max(part.h_samp_factor, part.v_samp_factor) > most_samples ||
          std::max(part.dc_tbl_no, part.ac_tbl_no) > 1 || part.quant_tbl_no >= NUM_QUANT_TBLS)
        return false;
      const JQUANT_TBL* steps = jpeg_.quant_tbl_ptrs[part.quant_tbl_no];
      if (steps == nullptr || jpeg_.dc_huff_tbl_ptrs[part.dc_tbl_no] == nullptr ||
          jpeg_.ac_huff_tbl_ptrs[part.ac_tbl_no] == nullptr)
        return false;
      const auto [least, most] = std::minmax_element(steps->quantval, std::end(steps->quantval));
      if (*least == 0 || *most > UINT8_MAX) return false;
    }
    return true;
  }

  // libjpeg fails by longjmp, so `calls` may hold nothing that has a destructor.
  template <class Calls>
  void guarded(Calls calls) {
    if (setjmp(escape_) == 0) return calls();
    if (ran_out_) throw Error(kTruncated);
    if (errors_.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    errors_.format_message(reinterpret_cast<j_common_ptr>(&jpeg_), message.data());
    throw damaged(message.data());
  }

  [[noreturn]] static void fail(j_common_ptr jpeg) {
    std::longjmp(static_cast<JpegReader*>(jpeg->client_data)->escape_, 1);
  }

  // libjpeg only warns where it makes pixels up.
  static void remark(j_common_ptr jpeg, int level) {
    if (level >= 0) return;
    ++jpeg->err->num_warnings;
    const int code = jpeg->err->msg_code;
    if (code == JWRN_JPEG_EOF) static_cast<JpegReader*>(jpeg->client_data)->ran_out_ = true;
    if (code == JWRN_HIT_MARKER || code == JWRN_MUST_RESYNC || code == JWRN_HUFF_BAD_CODE) {
      fail(jpeg);
    }
  }

  std::size_t bytes_read() const {
    return bytes_.size() - (ran_out_ ? 0 : jpeg_.src->bytes_in_buffer);
  }

  // The search leaves the header out, as a thumbnail has an end marker of its own.
  bool has_end_marker() const {
    return bytes_.find("\xFF\xD9", bytes_read()) != std::string_view::npos;
  }

  // A copy that was interrupted may be filled up with zeros, which are valid codes.
  bool has_decoded_padding() const {
    constexpr std::size_t kLongRun = 32;  // Well past what libjpeg reads ahead.
    const std::size_t last_data = bytes_.substr(0, bytes_read()).find_last_not_of('\0');
    return bytes_read() - last_data > kLongRun && !has_end_marker();
  }

  void read_scans() {
    constexpr int kMostScans = 1000;  // Encoders write about ten, and each costs a whole pass.
    for (int state = 0; state != JPEG_SCAN_COMPLETED || !has_every_coefficient();) {
      state = jpeg_consume_input(&jpeg_);
      if (state == JPEG_REACHED_EOI) throw Error(kTruncated);
      if (jpeg_.input_scan_number > kMostScans) throw damaged("too many scans");
    }
    jpeg_start_output(&jpeg_, jpeg_.input_scan_number);
  }

  bool has_every_coefficient() const {
    for (int i = 0; i < jpeg_.num_components; ++i) {
      if (jpeg_.comp_info[i].quant_table == nullptr) return false;  // Its first scan sets this.
      if (!jpeg_.progressive_mode) continue;
      const int* missing_bits = jpeg_.coef_bits[i];
      if (std::count(missing_bits, missing_bits + DCTSIZE2, 0) < DCTSIZE2) return false;
    }
    return true;
  }

  // JPEG stores the light that each ink leaves. The rounding gives cv::imread's pixels.
  static void inks_to_grey(const JSAMPLE* inks, int width, std::uint8_t* grey) {
    for (int x = 0; x < width; ++x, inks += 4) {
      const auto light = [&](int ink) -> std::uint8_t {
        return (inks[3] * (inks[ink] + 1) + 255) / 256;
      };
      grey[x] = luma(light(0), light(1), light(2));
    }
  }

  std::string_view segment_after(std::string_view prefix) const {
    for (auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const std::string_view segment = as_chars(marker->data, marker->data_length);
      if (segment.starts_with(prefix)) return segment.substr(prefix.size());
    }
    return {};
  }

  std::string_view bytes_;
  bool ran_out_ = false;
  std::jmp_buf escape_{};
  jpeg_error_mgr errors_{};
  jpeg_decompress_struct jpeg_{};
  std::unique_ptr<jpeg_decompress_struct, void (*)(j_decompress_ptr)> cleanup_{
      &jpeg_, jpeg_destroy_decompress};
};

class JpegDecoder final : public Decoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes), header_(bytes) {}

  Description describe(int) const override { return header_.describe(); }
  Picture decode(int) const override { return {JpegReader(bytes_).decode(), {}, true}; }

 private:
  std::string_view bytes_;
  JpegReader header_;
};

}  // namespace

std::unique_ptr<Decoder> open_jpeg(std::string_view bytes) {
  return std::make_unique<JpegDecoder>(bytes);
}

std::optional<Scan> read_scan(const std::vector<std::uint8_t>& file) {
  try {
    return JpegReader(as_chars(file.data(), file.size())).scan();
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace cudasift::io
