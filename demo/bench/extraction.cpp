#include "bench/extraction.hpp"

#include <cudasift/error.hpp>
#include <cudasift/opencv.hpp>

#include "bench/opencv_sift.hpp"
#include "bench/parity.hpp"

namespace cudasift::demo {
namespace {

// One frame of a pipeline: its own input and output.
struct Frame {
  Frame(const Sample& source, const cv::Mat& source_mask, int capacity, Device device,
        Memory memory)
      : pixels(copy_to(source.pixels, device, memory)),
        mask_bytes(copy_to(source_mask, device, memory)),
        image(relocated(source.view(), pixels)),
        mask(relocated(mask_view(source_mask), mask_bytes)),
        features(capacity, device, memory) {}

  Buffer pixels;
  Buffer mask_bytes;
  ImageView image;
  MaskView mask;
  DeviceFeatures features;
};

double time_enqueued(const BenchSetup& setup, Extractor& extractor, const Sample& image,
                     const cv::Mat& mask, int count, Memory memory) {
  // Frames take turns, so that nothing gains from seeing the same pointers on every call.
  constexpr std::size_t kFrames = 4;
  // A caller does not know the count beforehand, and leaves room.
  const int capacity = count + count / 4 + 1;
  const DeviceStream stream(setup.device);
  std::vector<Frame> frames;
  while (frames.size() < kFrames) frames.emplace_back(image, mask, capacity, setup.device, memory);

  std::size_t turn = 0;
  const auto run = [&] {
    const Frame& frame = frames[turn++ % kFrames];
    extractor.extract_async(frame.image, frame.mask, frame.features, stream);
    stream.wait();
  };
  while (turn < kFrames) run();
  const double milliseconds = median_milliseconds(setup.effort, run);
  for (const Frame& frame : frames) {
    if (frame.features.counts(stream).count != count) {
      throw Error("the enqueuing and the waiting call found different features");
    }
  }
  return milliseconds;
}

bool opencv_has(const Options& options) {
  return options.double_image && !options.upright && !options.one_per_pixel && !options.root_sift &&
         !options.pooling && !options.gives_shapes() && options.keep == Keep::strongest;
}

bool opencv_can_match(const Options& options, const cv::Mat& mask) {
  return opencv_has(options) && options.max_features == 0 && mask.empty();
}

double time_drop_in(const BenchSetup& setup, const cv::Mat& pixels, const cv::Mat& mask,
                    int descriptor_type) {
  const Options& options = setup.options;
  const auto sift = SIFT::create(options.max_features, options.layers, options.contrast_threshold,
                                 options.edge_threshold, options.sigma, descriptor_type);
  sift->setDevice(setup.device);
  std::vector<cv::KeyPoint> keypoints;
  cv::Mat kept;
  return median_milliseconds(setup.effort, [&] {
    // Each frame of a pipeline has a count of its own, and so gets a new matrix.
    cv::Mat descriptors;
    sift->detectAndCompute(pixels, mask, keypoints, descriptors);
    kept = descriptors;
  });
}

void compare_with_opencv(const BenchSetup& setup, const Sample& image, const cv::Mat& mask,
                         const Features& ours, Json& row) {
  const cv::Mat pixels = to_8_bit(image.view());
  Features theirs;
  const double milliseconds = median_milliseconds(
      setup.effort, [&] { theirs = opencv_extract(pixels, setup.options, mask); });
  row["opencv_features"] = theirs.size();
  row["opencv_ms"] = milliseconds;
  row["ratio"] = milliseconds / row["waiting_ms"].get<double>();
  if (!opencv_can_match(setup.options, mask)) return;
  const Parity parity = measure_parity(ours, theirs);
  row["paired_percent"] = 100 * parity.paired;
  row["alike_percent"] = 100 * parity.alike;
}

}  // namespace

void reserve_for(Extractor& extractor, const ImageView& image) {
  const DeviceFeatures probe(0, extractor.device());
  for (FeatureCounts counts{0, 0, Status::overflow}; counts.status == Status::overflow;
       counts = probe.counts()) {
    extractor.reserve(image.width, image.height, 2 * counts.found);
    extractor.extract_async(image, probe);
  }
}

Json measure_extraction(const BenchSetup& setup, const Sample& image, const cv::Mat& mask) {
  const ImageView view = image.view();
  Extractor extractor(setup.options, setup.device);
  const std::size_t whole = extractor.workspace_bytes(view.width, view.height);
  // Only the waiting call works in stripes.
  const bool striped = setup.options.memory_limit > 0 && whole > setup.options.memory_limit;
  if (!striped) reserve_for(extractor, view);
  const auto workspace = static_cast<double>(striped ? setup.options.memory_limit : whole);

  Features features;
  const double waiting_ms = median_milliseconds(
      setup.effort, [&] { features = extractor.extract(view, mask_view(mask)); });
  Json row{{"width", view.width},
           {"height", view.height},
           {"features", features.size()},
           {"workspace_mib", workspace / (1 << 20)},
           {"bytes_per_pixel", workspace / view.width / view.height},
           {"waiting_ms", waiting_ms}};
  if (setup.device.is_cuda() && !striped) {
    const int count = static_cast<int>(features.size());
    row["device_ms"] = time_enqueued(setup, extractor, image, mask, count, Memory::device);
    row["pinned_ms"] = time_enqueued(setup, extractor, image, mask, count, Memory::pinned);
  }
  if (opencv_has(setup.options) && view.depth == Depth::u8 && !striped) {
    row["drop_in_ms"] = time_drop_in(setup, image.pixels, mask, CV_8U);
    row["drop_in_float_ms"] = time_drop_in(setup, image.pixels, mask, CV_32F);
  }
  if (setup.with_opencv) compare_with_opencv(setup, image, mask, features, row);
  return row;
}

double time_on_device(const BenchSetup& setup, const Sample& image, const cv::Mat& mask,
                      int count) {
  Extractor extractor(setup.options, setup.device);
  reserve_for(extractor, image.view());
  return time_enqueued(setup, extractor, image, mask, count, Memory::device);
}

Json summarise_extraction(const Json& rows) {
  return geometric_means({"device_ms", "pinned_ms", "waiting_ms", "drop_in_ms", "drop_in_float_ms",
                          "opencv_ms", "ratio"},
                         rows);
}

void print_extraction(const Json& rows) {
  Json table = rows;
  table.push_back(summarise_extraction(rows));
  table.back()["image"] = "geometric mean";
  print_table({{"image", "image"},
               {"features", "features"},
               {"device_ms", "device ms", 3},
               {"pinned_ms", "pinned ms", 3},
               {"waiting_ms", "waiting ms", 3},
               {"drop_in_ms", "drop-in ms", 3},
               {"drop_in_float_ms", "as float", 3},
               {"opencv_ms", "OpenCV ms", 1},
               {"ratio", "ratio", 1},
               {"opencv_features", "OpenCV features"},
               {"paired_percent", "paired %", 2},
               {"alike_percent", "alike %", 2},
               {"workspace_mib", "MiB"},
               {"bytes_per_pixel", "B/pixel"}},
              table);
}

}  // namespace cudasift::demo
