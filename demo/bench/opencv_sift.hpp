#pragma once

// OpenCV's SIFT in the library's terms: the reference for results and for speed.

#include <vector>

#include <opencv2/core/mat.hpp>

#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

namespace cudasift::demo {

/// `cv::SIFT` on an 8-bit image, at true positions. It takes the layers, the thresholds, sigma and
/// `max_features`, and has no counterpart of the other options.
Features opencv_extract(const cv::Mat& image, const Options& options = {},
                        const cv::Mat& mask = {});

/// `cv::SIFT::compute`. It doubles the image only if some keypoint has octave -1.
std::vector<Descriptor> opencv_describe(const cv::Mat& image,
                                        const std::vector<Keypoint>& keypoints,
                                        const Options& options = {});

}  // namespace cudasift::demo
