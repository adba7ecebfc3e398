#include "common/drawing.hpp"

#include <opencv2/features2d.hpp>

#include <cudasift/opencv.hpp>

namespace cudasift::demo {

cv::Mat draw_keypoints(const Image& image, const std::vector<Keypoint>& keypoints) {
  const cv::Scalar green(80, 255, 80);
  cv::Mat picture;
  cv::drawKeypoints(image.to_8_bit(), to_opencv(keypoints), picture, green,
                    cv::DrawMatchesFlags::DRAW_RICH_KEYPOINTS);
  return picture;
}

}  // namespace cudasift::demo
