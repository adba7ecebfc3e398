#include "bench/opencv_sift.hpp"

#include <algorithm>

#include <cudasift/opencv.hpp>

namespace cudasift::demo {
namespace {

// OpenCV halves the doubled image's coordinates, which leaves them this much too large.
const cv::Point2f kDoublingShift(0.25F, 0.25F);

cv::Ptr<cv::SIFT> create_sift(const Options& options) {
  return cv::SIFT::create(options.max_features, options.layers, options.contrast_threshold,
                          options.edge_threshold, options.sigma, CV_8U);
}

std::vector<Descriptor> to_descriptors(const cv::Mat& rows) {
  const auto* first = reinterpret_cast<const Descriptor*>(rows.data);
  return {first, first + rows.rows};
}

}  // namespace

Features opencv_extract(const cv::Mat& image, const Options& options, const cv::Mat& mask) {
  std::vector<cv::KeyPoint> keypoints;
  cv::Mat descriptors;
  create_sift(options)->detectAndCompute(image, mask, keypoints, descriptors);

  for (cv::KeyPoint& k : keypoints) k.pt -= kDoublingShift;
  return {from_opencv(keypoints), to_descriptors(descriptors)};
}

std::vector<Descriptor> opencv_describe(const cv::Mat& image,
                                        const std::vector<Keypoint>& keypoints,
                                        const Options& options) {
  std::vector<cv::KeyPoint> given = to_opencv(keypoints);
  const auto in_doubled_image = [](const cv::KeyPoint& k) { return (k.octave & 0xFF) == 0xFF; };
  if (std::ranges::any_of(given, in_doubled_image)) {
    for (cv::KeyPoint& k : given) k.pt += kDoublingShift;
  }
  cv::Mat descriptors;
  create_sift(options)->compute(image, given, descriptors);
  return to_descriptors(descriptors);
}

}  // namespace cudasift::demo
