#include <cstdio>
#include <set>

#include <CLI/CLI.hpp>
#include <opencv2/imgproc.hpp>

#include "arguments.hpp"
#include "bench/batches.hpp"
#include "bench/collection.hpp"
#include "bench/extraction.hpp"
#include "bench/matching.hpp"
#include "bench/quality.hpp"
#include "bench/throughput.hpp"
#include "commands.hpp"
#include "io/file_error.hpp"
#include "terminal/report.hpp"

namespace cudasift::demo {
namespace {

struct BenchArguments {
  std::vector<std::string> images;
  std::set<std::string> stages;
  bool json = false;
  bool without_opencv = false;
  int lanes = 0;
  Effort effort;
  std::string depth;
  std::string channels = "grey";
  MatchOptions matching;
  ExtractionArguments extraction;
};

// Noise at every scale, which gives about as many features as a photograph does.
Sample synthetic_image() {
  const cv::Size size(1920, 1080);
  cv::RNG random(1);
  cv::Mat sum = cv::Mat::zeros(size, CV_32F);
  for (int period = 4; period <= 128; period *= 2) {
    cv::Mat noise(size / period, CV_32F);
    random.fill(noise, cv::RNG::NORMAL, 0, 1);
    cv::resize(noise, noise, size, 0, 0, cv::INTER_CUBIC);
    sum += noise;
  }
  Sample image;
  cv::normalize(sum, image.pixels, 0, 255, cv::NORM_MINMAX, CV_8U);
  return image;
}

Sample in_requested_format(const Sample& file, const BenchArguments& arguments) {
  Sample image = file;
  const auto convert = [&](int depth, float white_level) {
    const auto [black, white] = image_levels(file.view());
    const double gain = white_level / (white - black);
    file.pixels.convertTo(image.pixels, depth, gain, -gain * black);
    image = {image.pixels, white_level};
  };
  if (arguments.depth == "u8") convert(CV_8U, 255);
  if (arguments.depth == "u16") convert(CV_16U, 65535);
  if (arguments.depth == "f32") convert(CV_32F, 1);
  if (arguments.channels == "bgr") cv::cvtColor(image.pixels, image.pixels, cv::COLOR_GRAY2BGR);
  if (arguments.channels == "bgra") cv::cvtColor(image.pixels, image.pixels, cv::COLOR_GRAY2BGRA);
  return image;
}

cv::Mat mask_in(const std::string& path) {
  return path.empty() ? cv::Mat() : as_matrix(read_mask(path).view()).clone();
}

// One mask serves images of every size.
cv::Mat stretched(const cv::Mat& mask, cv::Size size) {
  cv::Mat result;
  if (!mask.empty()) cv::resize(mask, result, size, 0, 0, cv::INTER_NEAREST);
  return result;
}

// One row for each image: its name, and what `measure` returns.
Json measure_images(const BenchArguments& arguments,
                    const std::function<Json(const Sample&)>& measure) {
  Json rows = Json::array();
  const auto add_row = [&](const std::string& name, const Sample& image) {
    rows.push_back({{"image", name}});
    rows.back().update(measure(in_requested_format(image, arguments)));
  };
  if (arguments.images.empty()) add_row("synthetic_1920x1080", synthetic_image());
  for (const std::string& path : arguments.images) {
    io::naming_file(path, [&] {
      const ExtractionArguments& extraction = arguments.extraction;
      const Image image = read_image(path, extraction.page);
      const ImageView view = image.view(extraction.white_level, extraction.black_level);
      add_row(std::filesystem::path(path).filename(),
              {as_matrix(view), view.white_level, view.black_level});
    });
  }
  return rows;
}

void bench_throughput(const BenchArguments& arguments, const BenchSetup& setup, Json& report) {
  const std::vector<Device> devices = arguments.extraction.devices();
  const cv::Mat mask = mask_in(arguments.extraction.mask_path);
  const Json rows = measure_images(arguments, [&](const Sample& image) {
    return measure_throughput(setup, devices, arguments.lanes, image,
                              stretched(mask, image.pixels.size()));
  });
  Json labels = Json::array();
  for (const Device device : devices) labels.push_back(device_label(device));
  report["throughput"] = {
      {"devices", labels}, {"images", rows}, {"geometric_mean", summarise_throughput(rows)}};
  if (arguments.json) return;
  std::printf("Throughput on\n");
  for (const Json& label : labels) std::printf("  %s\n", label.get<std::string>().c_str());
  print_throughput(rows);
}

void bench_decoding(const BenchArguments& arguments, int threads, Json& report) {
  if (arguments.images.empty()) throw std::runtime_error("--only decoding needs a folder");
  for (const std::string& folder : arguments.images) {
    const double seconds = time_decoding(folder, threads);
    report["decoding"].push_back({{"folder", folder}, {"seconds", seconds}});
  }
  if (arguments.json) return;
  print_table({{"folder", "folder"}, {"seconds", "seconds to decode", 3}}, report["decoding"]);
}

void bench(const BenchArguments& arguments) {
  const BenchSetup setup{arguments.extraction.options, arguments.extraction.device(),
                         arguments.effort, !arguments.without_opencv};
  setup.options.validate();
  const int threads = Device::cpu(arguments.extraction.threads).threads();
  cv::setNumThreads(threads);
  const std::string device = device_label(setup.device);
  Json report{{"device", device},
              {"threads", threads},
              {"opencv", setup.with_opencv ? Json(CV_VERSION) : Json()}};

  const auto wants = [&](const char* stage) {
    return arguments.stages.empty() || arguments.stages.contains(stage);
  };
  const auto add_table = [&](const char* key, const char* title, auto print, const Json& rows) {
    report[key] = rows;
    if (arguments.json) return;
    std::printf("%s on %s", title, device.c_str());
    if (setup.with_opencv) std::printf(", beside OpenCV " CV_VERSION " (threads: %d)", threads);
    std::printf("\n");
    print(rows);
    std::printf("\n");
  };
  if (wants("extraction")) {
    const cv::Mat mask = mask_in(arguments.extraction.mask_path);
    const Json rows = measure_images(arguments, [&](const Sample& image) {
      return measure_extraction(setup, image, stretched(mask, image.pixels.size()));
    });
    add_table("images", "Extraction", print_extraction, rows);
    report["geometric_mean"] = summarise_extraction(rows);
  }
  if (wants("matching")) add_table("matching", "Matching", print_matching, measure_matching(setup));
  if (wants("fitting")) add_table("fitting", "Fitting", print_fitting, measure_fitting(setup));
  if (wants("pairs")) {
    const Json rows =
        measure_images(arguments, [&](const Sample& image) { return measure_pair(setup, image); });
    add_table("pairs", "Whole pairs", print_pairs, rows);
  }
  if (arguments.stages.contains("batches")) {
    add_table("batches", "Batches", print_batches,
              measure_images(arguments, [&](const Sample& image) {
                return Json{{"batches", measure_batches(setup, image)}};
              }));
  }
  if (arguments.stages.contains("collection")) {
    add_table("collection", "Every pair", print_collection,
              measure_collection(setup, arguments.images));
  }
  if (arguments.stages.contains("quality")) {
    add_table("quality", "Correct matches", print_quality,
              measure_quality(setup, arguments.matching, arguments.images));
  }
  if (arguments.stages.contains("throughput")) bench_throughput(arguments, setup, report);
  if (arguments.stages.contains("decoding")) bench_decoding(arguments, threads, report);
  if (arguments.json) std::puts(report.dump(2, ' ', false, Json::error_handler_t::replace).c_str());
}

}  // namespace

void add_bench_command(CLI::App& program) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App& command = *program.add_subcommand("bench", "Time the library beside OpenCV");
  command.add_option("images", arguments->images, "Sample files; without any, a synthetic one")
      ->type_name("FILE");
  command
      .add_option("--only", arguments->stages,
                  "Time these alone, separated by commas; the last five run only if named")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->check(CLI::IsMember({"extraction", "matching", "fitting", "pairs", "batches", "collection",
                             "quality", "throughput", "decoding"}));
  command.add_option("--lanes", arguments->lanes, "Lanes on each device, for throughput");
  command.add_flag("--json", arguments->json, "Print JSON");
  command.add_flag("--no-opencv", arguments->without_opencv, "Leave OpenCV out");
  command.add_option("--runs", arguments->effort.runs, "The fewest calls in a measurement")
      ->check(CLI::Range(1, 1'000'000))
      ->capture_default_str();
  command.add_option("--seconds", arguments->effort.seconds, "The least time for a measurement")
      ->check(CLI::Range(0.0, 3600.0))
      ->capture_default_str();
  command.add_option("--depth", arguments->depth, "Convert the pixels to this type first")
      ->check(CLI::IsMember({"u8", "u16", "f32"}));
  command.add_option("--channels", arguments->channels, "Repeat the grey in these channels")
      ->check(CLI::IsMember({"grey", "bgr", "bgra"}));
  arguments->extraction.add_to(command, [&matching = arguments->matching](
                                            const MatchOptions& preset) { matching = preset; });
  command.callback([arguments] { bench(*arguments); });
}

}  // namespace cudasift::demo
