#pragma once

#include <vector>

#include <cudasift/extractor.hpp>

#include "bench/views.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {

/// Small images of unequal sizes, and what a lone extractor finds in each.
struct Batch {
  Batch(int count, Device device, const Options& options = {}) {
    Extractor lone(options, device);
    for (int index = 0; index < count; ++index) {
      pixels.push_back(blurred_noise({40 + 37 * index % 90, 40 + 53 * index % 70}, index, 2));
      images.push_back(image_view(pixels.back()));
      expected.push_back(lone.extract(images.back()));
    }
  }

  std::vector<cv::Mat> pixels;
  std::vector<ImageView> images;
  std::vector<Features> expected;
};

}  // namespace cudasift::test
