#pragma once

// OpenCV's chain of Gaussian blurs, as exact weights. The filters that run are made from these.

#include <vector>

#include <cudasift/options.hpp>

namespace cudasift::sift {

/// Symmetric weights, with the centre in the middle.
using Blur = std::vector<double>;

inline int radius(const Blur& blur) { return static_cast<int>(blur.size()) / 2; }

/// Cut off where cv::GaussianBlur cuts it for float images.
Blur gaussian(double sigma);

/// What takes the image, doubled or not, to the first octave's level 0.
Blur first_blur(const Options& options);

/// The blurs that take a source to each level, given the one that takes it to level 0.
std::vector<Blur> level_blurs(const Blur& to_first, const Options& options);

/// How far a filter may be from its blur, as a share of an edge's height.
double tolerance(int layers);

}  // namespace cudasift::sift
