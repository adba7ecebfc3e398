// Captures extraction, matching and fitting in one CUDA graph, and replays it for each
// frame to find the reference in it.
//
//   example_graph_replay REFERENCE FRAME...      (the frames are of one size)

#include <iostream>

#include <cuda_runtime_api.h>
#include <opencv2/imgcodecs.hpp>

#include <cudasift/cudasift.hpp>

namespace {

void check(cudaError_t error) {
  if (error != cudaSuccess) throw std::runtime_error(cudaGetErrorString(error));
}

cv::Mat read_grey(const std::string& path) {
  cv::Mat image = cv::imread(path, cv::IMREAD_GRAYSCALE);
  if (image.empty()) throw std::runtime_error("cannot read " + path);
  return image;
}

void track(const cv::Mat& reference, const std::vector<std::string>& frames) {
  // Set-up: all allocation happens here.
  constexpr int kCapacity = 20'000;
  const auto gpu = cudasift::Device::cuda(0);
  const cv::Size size = read_grey(frames.front()).size();
  cudasift::Extractor sift({}, gpu);
  cudasift::Matcher matcher({}, gpu);
  cudasift::HomographyEstimator estimator({}, gpu);
  sift.reserve(reference.cols, reference.rows);
  sift.reserve(size.width, size.height);
  matcher.reserve(kCapacity, kCapacity);
  estimator.reserve(kCapacity);
  const cudasift::Buffer pixels(size.area(), gpu, cudasift::Memory::pinned);
  const cudasift::DeviceFeatures known(kCapacity, gpu);
  const cudasift::DeviceFeatures seen(kCapacity, gpu);
  const cudasift::DeviceMatches matches(kCapacity, gpu);
  const cudasift::DeviceHomography fit(kCapacity, gpu, cudasift::Memory::pinned);
  cudaStream_t stream = nullptr;
  check(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  sift.extract_async({reference.data, reference.cols, reference.rows}, known, stream);

  // The graph holds pointers, and reads every count on the device: it serves any frame.
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t replay = nullptr;
  check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  sift.extract_async({pixels.data(), size.width, size.height}, seen, stream);
  matcher.match_async(known, seen, matches, stream);
  estimator.homography_async(known, seen, matches, fit, stream);
  check(cudaStreamEndCapture(stream, &graph));
  check(cudaGraphInstantiate(&replay, graph));

  for (const std::string& path : frames) {
    const cv::Mat frame = read_grey(path);
    if (frame.size() != size)
      throw std::runtime_error(path + " differs in size from the first frame");
    frame.copyTo(cv::Mat(size, CV_8U, pixels.data()));
    check(cudaGraphLaunch(replay, stream));
    check(cudaStreamSynchronize(stream));

    const cudasift::HomographyModel& model = *fit.view().model;
    std::cout << path << ": " << model.inlier_count << " inliers of " << model.match_count << '\n';
    if (model.found()) std::cout << cv::Matx33d(model.b_from_a.data()) << '\n';
  }
  check(cudaGraphExecDestroy(replay));
  check(cudaGraphDestroy(graph));
  check(cudaStreamDestroy(stream));
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc < 3) throw std::runtime_error("give a reference image and one or more frames");
  track(read_grey(argv[1]), {argv + 2, argv + argc});
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
