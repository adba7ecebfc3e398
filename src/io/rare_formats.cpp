#include <climits>

#include <opencv2/core.hpp>
#include <opencv2/imgcodecs.hpp>

#include "io/decoder.hpp"

namespace cudasift::io {
namespace {

cv::Mat decode_grey(std::string_view bytes) {
  if (bytes.size() > INT_MAX) throw Error("the file is too large for its format's reader");
  try {
    cv::Mat pixels = cv::imdecode({unsigned_data(bytes), static_cast<int>(bytes.size())},
                                  cv::IMREAD_GRAYSCALE | cv::IMREAD_ANYDEPTH);
    if (pixels.empty()) throw damaged("OpenCV cannot decode it");
    // Some of OpenCV's readers give BGR whatever they are asked for.
    if (pixels.channels() == 3) cv::transform(pixels, pixels, cv::Matx13f(0.114F, 0.587F, 0.299F));
    if (pixels.channels() != 1) throw damaged("OpenCV cannot make it grey");
    return pixels;
  } catch (const cv::Exception& error) {
    // OpenCV checks the header against the same limits as ours, but reports a bare assertion.
    if (error.err.contains("CV_IO_MAX_IMAGE")) throw too_large();
    throw damaged(error.err);
  }
}

class OpenCvDecoder final : public Decoder {
 public:
  explicit OpenCvDecoder(std::string_view bytes) : bytes_(bytes) {}

  // OpenCV has no call that reads a header alone.
  Description describe(int) const override {
    const cv::Mat pixels = decode_grey(bytes_);
    return {pixels.cols, pixels.rows, {}, {}};
  }

  Picture decode(int) const override {
    const cv::Mat pixels = decode_grey(bytes_);
    const auto [depth, type] = depth_for(pixels.type());
    Plane grey(pixels.cols, pixels.rows, depth);
    pixels.convertTo(cv::Mat(pixels.size(), type, grey.row(0)), type);
    return {std::move(grey)};
  }

 private:
  static std::pair<Depth, int> depth_for(int type) {
    if (type == CV_8U) return {Depth::u8, CV_8U};
    if (type == CV_16U) return {Depth::u16, CV_16U};
    if (type == CV_8S || type == CV_16S) return {Depth::i16, CV_16S};
    if (type == CV_32S) return {Depth::i32, CV_32S};
    return {Depth::f32, CV_32F};
  }

  std::string_view bytes_;
};

}  // namespace

std::unique_ptr<Decoder> open_with_opencv(std::string_view bytes) {
  return std::make_unique<OpenCvDecoder>(bytes);
}

}  // namespace cudasift::io
