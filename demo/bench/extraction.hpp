#pragma once

#include <cudasift/device.hpp>
#include <cudasift/options.hpp>

#include <cudasift/extractor.hpp>
#include <cudasift/stream.hpp>
#include "bench/table.hpp"
#include "bench/timing.hpp"

#include "bench/views.hpp"
#include "drawing/picture.hpp"

namespace cudasift::demo {

/// The pixels that are timed.
struct Sample {
  cv::Mat pixels;
  float white_level = 0;
  float black_level = 0;

  ImageView view() const {
    ImageView image = image_view(pixels, white_level);
    image.black_level = black_level;
    return image;
  }
};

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
Json measure_extraction(const BenchSetup& setup, const Sample& image, const cv::Mat& mask);

/// The median time of the enqueuing call on device memory, for an image with `count` features.
double time_on_device(const BenchSetup& setup, const Sample& image, const cv::Mat& mask, int count);

/// The geometric means of the times in rows of `measure_extraction`.
Json summarise_extraction(const Json& rows);

void print_extraction(const Json& rows);

}  // namespace cudasift::demo
