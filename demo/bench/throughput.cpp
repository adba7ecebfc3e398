#include "bench/throughput.hpp"

#include <algorithm>
#include <chrono>
#include <ctime>
#include <deque>

#include <cudasift/image_file.hpp>

#include "io/image_folder.hpp"
#include "runtime/thread_pool.hpp"

namespace cudasift::demo {
namespace {

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }
  /// Summed over the process's threads.
  double cpu_seconds() const { return static_cast<double>(std::clock() - cpu_) / CLOCKS_PER_SEC; }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  std::clock_t cpu_ = std::clock();
};

// Uploads and downloads run side by side, so the slower of them is the floor.
double time_copies(const BenchSetup& setup, std::size_t up_bytes, std::size_t down_bytes) {
  const Buffer host(std::max(up_bytes, down_bytes), setup.device, Memory::pinned);
  Buffer card(host.size(), setup.device);
  return std::max(median_milliseconds(setup.effort, [&] { card.write(host.data(), up_bytes); }),
                  median_milliseconds(setup.effort, [&] { card.read(host.data(), down_bytes); }));
}

Json time_long_run(const BenchSetup& setup, const std::vector<Device>& devices, int lanes,
                   const Sample& image, const cv::Mat& mask) {
  // Frames take turns, so that no lane finds its pixels in a core's cache.
  std::vector<Sample> frames(8, image);
  for (Sample& frame : frames) frame.pixels = image.pixels.clone();
  Dispatcher dispatcher(setup.options, devices, {lanes});
  lanes = dispatcher.report().front().lanes;
  const std::size_t all_lanes = lanes * devices.size();

  std::size_t features = 0;
  const auto run = [&](std::size_t least_images, double least_seconds) {
    const Stopwatch watch;
    std::deque<std::future<Features>> in_flight;
    std::size_t images = 0;
    for (; images < least_images || watch.seconds() < least_seconds; ++images) {
      in_flight.push_back(
          dispatcher.submit({frames[images % frames.size()].view(), mask_view(mask), nullptr}));
      if (in_flight.size() < 4 * all_lanes) continue;
      features = in_flight.front().get().size();
      in_flight.pop_front();
    }
    for (std::future<Features>& future : in_flight) features = future.get().size();
    return Json{{"features", features},
                {"lanes", lanes},
                {"images", images},
                {"image_ms", 1000 * watch.seconds() / images},
                {"images_per_second", images / watch.seconds()},
                {"cpu_ms", 1000 * watch.cpu_seconds() / images}};
  };
  run(4 * all_lanes, setup.effort.seconds / 2);
  return run(setup.effort.runs * all_lanes, setup.effort.seconds);
}

}  // namespace

Json measure_throughput(const BenchSetup& setup, const std::vector<Device>& devices, int lanes,
                        const Sample& image, const cv::Mat& mask) {
  Json row = time_long_run(setup, devices, lanes, image, mask);
  if (!setup.device.is_cuda()) return row;
  const int features = row["features"];
  row["device_ms"] = time_on_device(setup, image, mask, features);
  row["copy_ms"] = time_copies(setup, image.pixels.total() * image.pixels.elemSize() + mask.total(),
                               features * (sizeof(Keypoint) + sizeof(Descriptor)));
  return row;
}

Json summarise_throughput(const Json& rows) {
  return geometric_means({"image_ms", "images_per_second", "device_ms", "copy_ms", "cpu_ms"}, rows);
}

void print_throughput(const Json& rows) {
  Json table = rows;
  table.push_back(summarise_throughput(rows));
  table.back()["image"] = "geometric mean";
  print_table({{"image", "image"},
               {"features", "features"},
               {"lanes", "lanes"},
               {"images_per_second", "images/s", 1},
               {"image_ms", "ms/image", 3},
               {"device_ms", "device ms", 3},
               {"copy_ms", "copy ms", 3},
               {"cpu_ms", "CPU ms", 3}},
              table);
}

double time_decoding(const std::filesystem::path& folder, int threads) {
  const Stopwatch watch;
  const io::ImageListing listing = io::list_images(folder);
  if (!listing.errors.empty()) throw FileError(listing.errors.front());
  cpu::ThreadPool(threads).for_each(
      static_cast<int>(listing.images.size()),
      [&](int index, int /*worker*/) { read_image(folder / listing.images[index]); });
  return watch.seconds();
}

}  // namespace cudasift::demo
