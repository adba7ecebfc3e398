#include <webp/decode.h>
#include <webp/demux.h>

#include "base/luma.hpp"
#include "io/decoder.hpp"

namespace cudasift::io {
namespace {

class WebpDecoder final : public Decoder {
 public:
  explicit WebpDecoder(std::string_view bytes) : data_{unsigned_data(bytes), bytes.size()} {
    check(WebPGetFeatures(data_.bytes, data_.size, &features_));
    require_size(features_.width, features_.height);
    WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
    chunks_.reset(WebPDemuxPartial(&data_, &state));
    if (state == WEBP_DEMUX_PARSE_ERROR) throw damaged("invalid WebP chunks");
    if (state != WEBP_DEMUX_DONE) throw Error(kTruncated);
  }

  int pages() const override {
    return static_cast<int>(WebPDemuxGetI(chunks_.get(), WEBP_FF_FRAME_COUNT));
  }

  Description describe(int) const override {
    return {features_.width, features_.height, parse_exif(chunk("EXIF")),
            std::string(chunk("XMP "))};
  }

  Picture decode(int page) const override {
    return features_.has_animation != 0 ? decode_frame(page) : decode_still();
  }

 private:
  static void check(VP8StatusCode status) {
    if (status == VP8_STATUS_NOT_ENOUGH_DATA) throw Error(kTruncated);
    if (status != VP8_STATUS_OK) throw damaged("invalid WebP data");
  }

  std::string_view chunk(const char* name) const {
    WebPChunkIterator found;
    if (WebPDemuxGetChunk(chunks_.get(), name, 1, &found) == 0) return {};
    const std::string_view contents = as_chars(found.chunk.bytes, found.chunk.size);
    WebPDemuxReleaseChunkIterator(&found);
    return contents;
  }

  Picture decode_still() const {
    const auto rgba = owned(WebPDecodeRGBA(data_.bytes, data_.size, nullptr, nullptr), WebPFree);
    if (!rgba) throw damaged("invalid WebP data");
    return from_rgba(rgba.get());
  }

  // A frame is drawn over those before it.
  Picture decode_frame(int page) const {
    const auto animation = owned(WebPAnimDecoderNew(&data_, nullptr), WebPAnimDecoderDelete);
    std::uint8_t* rgba = nullptr;
    int time = 0;
    do {
      if (WebPAnimDecoderGetNext(animation.get(), &rgba, &time) == 0) {
        throw damaged("invalid WebP frame");
      }
    } while (page-- > 0);
    return from_rgba(rgba);
  }

  Picture from_rgba(const std::uint8_t* rgba) const {
    constexpr int kLossless = 2;
    Picture picture{Plane(features_.width, features_.height), {}, features_.format != kLossless};
    const std::size_t size = picture.grey.size();
    std::uint8_t* grey = picture.grey.row(0);
    for (std::size_t i = 0; i < size; ++i) {
      grey[i] = luma<15>(rgba[4 * i], rgba[4 * i + 1], rgba[4 * i + 2]);
    }
    if (features_.has_alpha == 0) return picture;
    picture.alpha = Plane(features_.width, features_.height);
    std::uint8_t* alpha = picture.alpha.row(0);
    for (std::size_t i = 0; i < size; ++i) alpha[i] = rgba[4 * i + 3];
    return picture;
  }

  WebPData data_;
  WebPBitstreamFeatures features_{};
  std::unique_ptr<WebPDemuxer, void (*)(WebPDemuxer*)> chunks_{nullptr, WebPDemuxDelete};
};

}  // namespace

std::unique_ptr<Decoder> open_webp(std::string_view bytes) {
  return std::make_unique<WebpDecoder>(bytes);
}

}  // namespace cudasift::io
