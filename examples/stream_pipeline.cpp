// Uploads a frame and extracts its features on the caller's own stream, with one wait at the end.
//
//   example_stream_pipeline IMAGE

#include <iostream>

#include <cuda_runtime_api.h>
#include <opencv2/imgcodecs.hpp>

#include <cudasift/cudasift.hpp>

namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

void run_pipeline(const cv::Mat& frame) {
  // Set-up: all allocation happens here.
  const auto gpu = cudasift::Device::cuda(0);
  cudasift::Extractor sift({}, gpu);
  sift.reserve(frame.cols, frame.rows);
  const cudasift::Buffer pixels(frame.total(), gpu);
  const cudasift::DeviceFeatures features(20'000, gpu);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));

  // For each frame: your work, then ours, in the stream's order.
  check(cudaMemcpyAsync(pixels.data(), frame.data, pixels.size(), cudaMemcpyDefault, stream));
  sift.extract_async({pixels.data(), frame.cols, frame.rows}, features, stream);
  // Kernels enqueued here can read features.view(), whose count is on the device too.

  std::cout << features.download(stream).size() << " features\n";
  check(cudaStreamDestroy(stream));
}

}  // namespace

int main(int argc, char** argv) try {
  const cv::Mat frame = argc == 2 ? cv::imread(argv[1], cv::IMREAD_GRAYSCALE) : cv::Mat();
  if (frame.empty()) throw std::runtime_error("give the path of one readable image");
  run_pipeline(frame);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
