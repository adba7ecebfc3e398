// Spreads images over every GPU of the machine, or runs on the CPU where there is none.
//
//   example_every_gpu IMAGE...

#include <iostream>

#include <opencv2/imgcodecs.hpp>

#include <cudasift/dispatcher.hpp>

int main(int argc, char** argv) try {
  cudasift::Dispatcher pool;
  std::vector<std::future<cudasift::Features>> results;
  for (int file = 1; file < argc; ++file) {
    const auto pixels = std::make_shared<cv::Mat>(cv::imread(argv[file], cv::IMREAD_GRAYSCALE));
    cudasift::Request request;
    request.image = {pixels->data, pixels->cols, pixels->rows, pixels->step};
    request.owner = pixels;  // Freed as soon as the image is done.
    results.push_back(pool.submit(std::move(request)));
  }

  for (auto& result : results) std::cout << result.get().size() << " features\n";
  for (const cudasift::DeviceReport& report : pool.report()) {
    std::cout << report.images << " on " << report.device.to_string() << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
