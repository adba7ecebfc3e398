// example_align_stack OUT_FOLDER SLICE...: undoes the drift of a stack of slices or video frames.
//
// Each slice is fitted to the one before, all pairs in one call, and the fits are chained. A model
// with no more freedom than the drift has gathers the least error along the chain.

#include <cstdio>
#include <filesystem>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include <cudasift/cudasift.hpp>

int main(int argc, char** argv) try {
  if (argc < 4) throw std::runtime_error("usage: example_align_stack OUT_FOLDER SLICE SLICE...");
  const std::filesystem::path folder = argv[1];
  const std::vector<std::filesystem::path> files(argv + 2, argv + argc);
  const int count = static_cast<int>(files.size());
  constexpr int kCapacity = 4096;
  const cudasift::Device device = cudasift::Device::automatic();

  cudasift::Options options;
  options.max_features = kCapacity;
  cudasift::Extractor sift(options, device);
  cudasift::DeviceFeatureSets sets(count, kCapacity, device);
  std::vector<cv::Mat> slices;
  std::vector<cudasift::SetPair> pairs;
  for (int i = 0; i < count; ++i) {
    const cv::Mat& slice = slices.emplace_back(cv::imread(files[i], cv::IMREAD_GRAYSCALE));
    if (slice.empty()) throw std::runtime_error(files[i].string() + " is not an image");
    sets.upload(i, sift.extract({slice.data, slice.cols, slice.rows}));
    if (i > 0) pairs.push_back({i, i - 1});
  }

  constexpr int kAtOnce = 32;
  cudasift::Matcher matcher({}, device);
  cudasift::Estimator estimator(cudasift::Model::rigid, {}, device);
  matcher.reserve(kCapacity, kCapacity, kAtOnce);
  estimator.reserve(kCapacity, 0, kAtOnce);
  const cudasift::DeviceMatchLists matches(count - 1, kCapacity, device);
  const cudasift::DeviceFits fits(count - 1, kCapacity, device);
  matcher.match_async(sets, pairs, matches);
  estimator.fit_async(sets, pairs, matches, fits);
  const std::vector<cudasift::Fit> steps = fits.download();

  std::filesystem::create_directories(folder);
  cv::Matx33d first_from_slice = cv::Matx33d::eye();
  for (int i = 0; i < count; ++i) {
    if (i > 0) {
      const cudasift::Fit& step = steps[i - 1];
      if (!step.found()) throw std::runtime_error(files[i].string() + " fits no slice before it");
      first_from_slice = first_from_slice * cv::Matx33d(step.b_from_a.data());
    }
    cv::Mat aligned;
    cv::warpPerspective(slices[i], aligned, first_from_slice, slices[0].size());
    const std::filesystem::path path = folder / (std::to_string(i) + ".png");
    if (!cv::imwrite(path, aligned)) throw std::runtime_error("cannot write " + path.string());
    std::printf("%s: turned by %.3f degrees, shifted by %.2f %.2f\n", files[i].c_str(),
                std::atan2(first_from_slice(1, 0), first_from_slice(0, 0)) * 180 / CV_PI,
                first_from_slice(0, 2), first_from_slice(1, 2));
  }
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
