#pragma once

#include <cudasift/device.hpp>
#include <cudasift/options.hpp>

#include <cudasift/extractor.hpp>
#include <cudasift/stream.hpp>
#include "bench/table.hpp"
#include "bench/timing.hpp"

#include "bench/views.hpp"
#include "io/image_file.hpp"

namespace cudasift::demo {

using io::Image;

/// Makes room for all of the image's features, however dense they are.
void reserve_for(Extractor& extractor, const ImageView& image);

/// What every measurement of one run shares.
struct BenchSetup {
  Options options;
  Device device;
  Effort effort;
  bool with_opencv;
};

/// Times extraction from one image, with a mask unless that is empty. docs/program.md has the keys.
Json measure_extraction(const BenchSetup& setup, const Image& image, const cv::Mat& mask);

/// The median time of the enqueuing call on device memory, for an image with `count` features.
double time_on_device(const BenchSetup& setup, const Image& image, const cv::Mat& mask, int count);

/// The geometric means of the times in rows of `measure_extraction`.
Json summarise_extraction(const Json& rows);

void print_extraction(const Json& rows);

}  // namespace cudasift::demo
