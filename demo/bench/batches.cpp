#include "bench/batches.hpp"

#include <algorithm>

namespace cudasift::demo {
namespace {

constexpr int kSide = 8;  // Of the mosaic, in crops.
constexpr int kCrops = kSide * kSide;

// Each column of the mosaic has one of `widths`, and each row one of `heights`.
Json measure_crops(const BenchSetup& setup, const Sample& source, const char* name,
                   const std::vector<int>& widths, const std::vector<int>& heights) {
  constexpr double kRoomPerPixel = 0.05;
  cv::RNG random(1);
  std::vector<cv::Mat> rows(kSide);
  std::vector<Buffer> pixels;
  std::vector<DeviceFeatures> outputs;
  std::vector<BatchEntry> batch;
  std::vector<ImageSize> sizes;
  std::vector<Sample> on_host;
  for (std::size_t row = 0; row < kSide; ++row) {
    std::vector<cv::Mat> crops;
    for (std::size_t column = 0; column < kSide; ++column) {
      const cv::Size size(widths[column % widths.size()], heights[row % heights.size()]);
      const cv::Mat plenty = cv::repeat(source.pixels, size.height / source.pixels.rows + 1,
                                        size.width / source.pixels.cols + 1);
      const cv::Point corner(random.uniform(0, plenty.cols - size.width),
                             random.uniform(0, plenty.rows - size.height));
      const Sample crop{crops.emplace_back(plenty(cv::Rect(corner, size)).clone()),
                        source.white_level, source.black_level};
      batch.push_back(
          {relocated(crop.view(), pixels.emplace_back(copy_to(crop.pixels, setup.device))),
           {},
           outputs.emplace_back(static_cast<int>(kRoomPerPixel * size.area()), setup.device)});
      on_host.push_back(crop);
      sizes.push_back({size.width, size.height});
    }
    cv::hconcat(crops, rows[row]);
  }
  Sample mosaic{{}, source.white_level, source.black_level};
  cv::vconcat(rows, mosaic.pixels);

  Extractor extractor(setup.options, setup.device);
  extractor.reserve_batch(sizes);
  const DeviceStream stream(setup.device);
  const auto time_each = [&](const std::function<void()>& enqueue) {
    return median_milliseconds(setup.effort,
                               [&] {
                                 enqueue();
                                 stream.wait();
                               }) /
           kCrops;
  };
  Json row{{"crops", name}};
  row["batch_ms"] = time_each([&] { extractor.extract_batch_async(batch, stream); });
  row["loop_ms"] = time_each([&] {
    for (const BatchEntry& entry : batch)
      extractor.extract_async(entry.image, entry.output, stream);
  });
  std::vector<ImageView> views(kCrops);
  std::ranges::transform(on_host, views.begin(), std::mem_fn(&Sample::view));
  row["waiting_ms"] = time_each([&] { extractor.extract_batch(views); });
  const auto features = static_cast<int>(extractor.detect(mosaic.view()).size());
  row["mosaic_ms"] = time_on_device(setup, mosaic, {}, features) / kCrops;
  return row;
}

}  // namespace

Json measure_batches(const BenchSetup& setup, const Sample& image) {
  return {measure_crops(setup, image, "128x128", {128}, {128}),
          measure_crops(setup, image, "256x256", {256}, {256}),
          measure_crops(setup, image, "640x480", {640}, {480}),
          measure_crops(setup, image, "16 sizes", {200, 333, 512, 800}, {150, 301, 480, 600}),
          measure_crops(setup, image, "64 sizes", {128, 200, 256, 333, 420, 512, 640, 800},
                        {128, 150, 217, 301, 384, 480, 555, 600})};
}

void print_batches(const Json& rows) {
  for (const Json& row : rows) {
    std::printf("%s, in ms for each of %d crops\n", row["image"].get<std::string>().c_str(),
                kCrops);
    print_table({{"crops", "crops"},
                 {"batch_ms", "batch", 4},
                 {"loop_ms", "one by one", 4},
                 {"mosaic_ms", "mosaic", 4},
                 {"waiting_ms", "waiting", 4}},
                row["batches"]);
  }
}

}  // namespace cudasift::demo
