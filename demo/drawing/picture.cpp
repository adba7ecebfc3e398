#include "drawing/picture.hpp"

#include <ranges>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "base/depth.hpp"
#include "extract/sift/grey.hpp"
#include "extract/sift/grid.hpp"
#include "io/output_file.hpp"

namespace cudasift::demo {
namespace {

// As OpenCV draws a round keypoint: its outline, and a line along its angle.
void draw_ellipse(cv::Mat& picture, const Keypoint& keypoint, const Shape& shape,
                  const cv::Scalar& colour) {
  constexpr int kSides = 24;
  constexpr int kFractionBits = 4;
  const cv::Point2f centre(keypoint.x, keypoint.y);
  std::vector<cv::Point> line{centre * (1 << kFractionBits)};
  for (int corner = 0; corner <= kSides; ++corner) {
    const Shape frame = sift::compose(
        shape, sift::turn_by(keypoint.angle + 360.F * static_cast<float>(corner) / kSides));
    line.emplace_back((centre + cv::Point2f(frame.xx, frame.yx) * keypoint.size / 2) *
                      (1 << kFractionBits));
  }
  cv::polylines(picture, line, false, colour, 1, cv::LINE_AA, kFractionBits);
}

}  // namespace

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
  if (features.shapes.empty()) {
    cv::drawKeypoints(to_8_bit(image), to_opencv(features.keypoints), picture, green,
                      cv::DrawMatchesFlags::DRAW_RICH_KEYPOINTS);
  } else {
    cv::cvtColor(to_8_bit(image), picture, cv::COLOR_GRAY2BGR);
    for (const auto& [keypoint, shape] : std::views::zip(features.keypoints, features.shapes))
      draw_ellipse(picture, keypoint, shape, green);
  }
  write_picture(file, picture);
}

}  // namespace cudasift::demo
