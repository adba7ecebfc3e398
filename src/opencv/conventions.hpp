#pragma once

// OpenCV's conventions around an Extractor, for the drop-ins of C++ and Python. It needs no OpenCV.

#include <map>

#include <cudasift/extractor.hpp>

namespace cudasift::opencv {

/// The arguments of cv::SIFT::create that shape the features.
struct Parameters {
  int nfeatures;
  int layers;
  double contrast_threshold;
  double edge_threshold;
  double sigma;
  Device device;

  Options options() const {
    return {layers, static_cast<float>(contrast_threshold), static_cast<float>(edge_threshold),
            static_cast<float>(sigma)};
  }
};

/// Gives what cv::SIFT would. It takes nothing of its device until the first image.
class ConventionalSift {
 public:
  explicit ConventionalSift(const Parameters& parameters) : parameters_(parameters) {
    parameters.options().validate();
  }

  /// The mask is in host memory.
  Features find(const ImageView& image, const MaskView& mask, bool described);
  std::vector<Descriptor> describe(const ImageView& image, std::vector<Keypoint> keypoints);

 private:
  int cap_with_room_for_ties() const;
  Extractor& extractor(bool doubled, int cap);

  Parameters parameters_;
  std::map<std::pair<bool, int>, Extractor> extractors_;  // By doubling and cap; at most three.
};

}  // namespace cudasift::opencv
