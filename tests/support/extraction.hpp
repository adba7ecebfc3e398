#pragma once

// Short ways to the library's results, and what must hold for any of them.

#include <gtest/gtest.h>

#include <cudasift/extractor.hpp>
#include <cudasift/stream.hpp>

#include "bench/views.hpp"

namespace cudasift::test {

using demo::copy_to;
using demo::relocated;

/// What a fresh extractor's waiting call gives.
Features extract(const cv::Mat& image, Device device, const Options& options = {});

/// The default options with one changed, as in `options_with(&Options::layers, 5)`.
template <class Member, class Value>
Options options_with(Member Options::* member, Value value, Options options = {}) {
  options.*member = value;
  return options;
}

/// Every feature is finite, inside the image, in range and unique, and each shape keeps areas.
testing::AssertionResult are_well_formed(const Features& features, cv::Size image_size);

}  // namespace cudasift::test
