#include "drawing/picture.hpp"

#include <opencv2/imgcodecs.hpp>

#include "base/depth.hpp"
#include "extract/sift/grey.hpp"
#include "io/output_file.hpp"

namespace cudasift::demo {

cv::Mat as_matrix(const ImageView& image) {
  return with_sample_type(image.depth, [&](auto zero) {
    using Sample = decltype(zero);
    const auto* first = static_cast<const Sample*>(image.data);
    if constexpr (std::is_same_v<Sample, std::uint32_t>) {
      cv::Mat floats(image.height, image.width, CV_32F);
      std::copy_n(first, floats.total(), floats.ptr<float>());
      return floats;
    } else {
      const int channels = sift::channel_count(image.channels);
      return cv::Mat(image.height, image.width, CV_MAKETYPE(cv::DataType<Sample>::depth, channels),
                     const_cast<Sample*>(first), image.pitch);
    }
  });
}

cv::Mat to_8_bit(const ImageView& image) {
  const auto [black, white] = image_levels(image);
  const double gain = UINT8_MAX / (white - black);
  cv::Mat result;
  as_matrix(image).convertTo(result, CV_8U, gain, -gain * black);
  return result;
}

void require_picture_name(const std::filesystem::path& path) {
  if (!cv::haveImageWriter(path))
    throw FileError(path, "give the picture an extension such as .png or .jpg");
}

void write_picture(const std::filesystem::path& path, const cv::Mat& picture) {
  std::vector<std::uint8_t> bytes;
  try {
    if (!cv::imencode(path.extension(), picture, bytes)) throw FileError(path, "cannot be encoded");
  } catch (const cv::Exception& error) {
    throw FileError(path, "cannot be encoded: " + error.err);
  }
  io::write_whole_file(path, {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
}

void draw_keypoints(const ImageView& image, const Features& features,
                    const std::filesystem::path& file) {
  const cv::Scalar green(80, 255, 80);
  cv::Mat picture;
  cv::drawKeypoints(to_8_bit(image), to_opencv(features.keypoints), picture, green,
                    cv::DrawMatchesFlags::DRAW_RICH_KEYPOINTS);
  write_picture(file, picture);
}

}  // namespace cudasift::demo
