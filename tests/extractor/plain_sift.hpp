#pragma once

#include <opencv2/core/mat.hpp>

#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

namespace cudasift::test {

/// The reference where OpenCV has no option: Lowe's detector on a plain chain of blurs, sharing no
/// code with the library, then `cv::SIFT::compute`. It takes OpenCV's four options, `double_image`
/// and `upright`.
Features plain_sift(const cv::Mat& image, const Options& options);

}  // namespace cudasift::test
