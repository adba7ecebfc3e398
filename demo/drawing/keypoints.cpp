#include "drawing/keypoints.hpp"

#include "io/image_file.hpp"

namespace cudasift::demo {

void draw_keypoints(const ImageView& image, const Features& features,
                    const std::filesystem::path& file) {
  const int type = image.depth == Depth::u8 ? CV_8U : image.depth == Depth::u16 ? CV_16U : CV_32F;
  const cv::Mat pixels(image.height, image.width, type, const_cast<void*>(image.data), image.pitch);
  const cv::Scalar green(80, 255, 80);
  cv::Mat picture;
  cv::drawKeypoints(io::Image{pixels, image.white_level}.to_8_bit(), to_opencv(features.keypoints),
                    picture, green, cv::DrawMatchesFlags::DRAW_RICH_KEYPOINTS);
  io::write_picture(file, picture);
}

}  // namespace cudasift::demo
