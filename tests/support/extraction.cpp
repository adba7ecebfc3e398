#include "support/extraction.hpp"

#include <cmath>
#include <set>

#include "support/assertions.hpp"

namespace cudasift::test {

Features extract(const cv::Mat& image, Device device, const Options& options) {
  return Extractor(options, device).extract(image_view(image));
}

testing::AssertionResult are_well_formed(const Features& features, cv::Size image_size) {
  const cv::Rect2f image(0, 0, image_size.width - 1, image_size.height - 1);
  std::set<std::array<float, 4>> seen;
  for (const Keypoint& k : features.keypoints) {
    const bool in_range = image.contains(cv::Point2f(k.x, k.y)) && k.size > 0 && k.response >= 0 &&
                          std::isfinite(k.size + k.response) && k.angle >= 0 && k.angle < 360;
    if (!in_range) return testing::AssertionFailure() << k << " is out of range";
    if (!seen.insert({k.x, k.y, k.size, k.angle}).second) {
      return testing::AssertionFailure() << k << " comes twice";
    }
  }
  for (const auto& [xx, xy, yx, yy] : features.shapes) {
    if (!(std::abs(xx * yy - xy * yx - 1) < 1e-3F)) {
      return testing::AssertionFailure() << "a shape has the determinant " << xx * yy - xy * yx;
    }
  }
  return testing::AssertionSuccess();
}

}  // namespace cudasift::test
