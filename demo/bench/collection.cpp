#include "bench/collection.hpp"

#include <algorithm>

#include <cudasift/colmap.hpp>
#include <cudasift/estimator.hpp>
#include <cudasift/extractor.hpp>
#include <cudasift/stream.hpp>

#include "colmap/camera.hpp"

namespace cudasift::demo {
namespace {

constexpr int kMatchedAtOnce = 512;
constexpr int kVerifiedAtOnce = 2048;

DeviceFeatureSets extract_all(const BenchSetup& setup, const std::vector<std::string>& files) {
  Extractor extractor(ColmapOptions().extraction.options, setup.device);
  std::vector<Features> features;
  std::vector<Camera> cameras;
  std::size_t capacity = 0;
  for (const std::string& path : files) {
    const ImageFile file(path);
    capacity =
        std::max(capacity, features.emplace_back(extractor.extract(file.decode().view())).size());
    const std::vector<double> guess =
        colmap::make_camera({"PINHOLE", "none", {}}, path, file.metadata()).parameters;
    const cv::Vec4f camera = cv::Vec4d(guess.data()) - cv::Vec4d(0, 0, 0.5, 0.5);
    cameras.push_back({camera[0], camera[1], camera[2], camera[3]});
  }
  DeviceFeatureSets sets(static_cast<int>(files.size()), static_cast<int>(capacity), setup.device);
  for (int i = 0; i < sets.view().size; ++i) {
    sets.upload(i, features[i]);
    sets.set_camera(i, cameras[i]);
  }
  return sets;
}

Json time_pairs(const BenchSetup& setup, const char* stage, std::size_t pairs,
                const std::function<void(Stream)>& enqueue) {
  const DeviceStream stream(setup.device);
  const double milliseconds = median_milliseconds(setup.effort, [&] {
    enqueue(stream);
    stream.wait();
  });
  return {{"stage", stage},
          {"pairs", pairs},
          {"ms", milliseconds},
          {"us_each", 1000 * milliseconds / std::max<std::size_t>(pairs, 1)}};
}

}  // namespace

Json measure_collection(const BenchSetup& setup, const std::vector<std::string>& files) {
  if (files.size() < 2) throw std::runtime_error("--only collection needs two images or more");
  const DeviceFeatureSets sets = extract_all(setup, files);
  const int capacity = sets.view().capacity;
  const auto at_once = [&](int on_a_gpu) { return setup.device.is_cuda() ? on_a_gpu : 1; };
  std::vector<SetPair> pairs;
  for (int a = 0; a < sets.view().size; ++a) {
    for (int b = a + 1; b < sets.view().size; ++b) pairs.push_back({a, b});
  }

  Matcher matcher(ColmapOptions().pairs.matching, setup.device);
  matcher.reserve(capacity, capacity, at_once(kMatchedAtOnce));
  DeviceMatchLists lists(static_cast<int>(pairs.size()), capacity, setup.device);
  Json matching = time_pairs(setup, "matching", pairs.size(), [&](Stream stream) {
    matcher.match_async(sets, pairs, lists, stream);
  });

  const FitOptions options{4};  // COLMAP's threshold.
  const std::vector<std::vector<Match>> matches = lists.download();
  std::vector<SetPair> matched;
  std::size_t total = 0;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    if (static_cast<int>(matches[i].size()) < options.min_inliers) continue;
    lists.upload(static_cast<int>(matched.size()), matches[i]);
    matched.push_back(pairs[i]);
    total += matches[i].size();
  }
  matching.update({{"pairs_kept", matched.size()}, {"matches_kept", total}});

  Verifier verifier(options, setup.device);
  verifier.reserve(capacity, 0, at_once(kVerifiedAtOnce));
  const DeviceFits fits(static_cast<int>(matched.size()), capacity, setup.device);
  Json verdicts = time_pairs(setup, "verdicts", matched.size(), [&](Stream stream) {
    verifier.verify_async(sets, matched, lists, fits, stream);
  });
  int verified = 0;
  std::size_t inliers = 0;
  Json counts = Json::object();
  for (const Fit& fit : fits.download()) {
    verified += fit.found() ? 1 : 0;
    inliers += fit.inlier_count;
    counts[name(fit.verdict)] = counts.value(name(fit.verdict), 0) + 1;
  }
  verdicts.update({{"pairs_kept", verified}, {"matches_kept", inliers}, {"verdicts", counts}});
  return {matching, verdicts};
}

void print_collection(const Json& rows) {
  print_table({{"stage", "stage"},
               {"pairs", "pairs"},
               {"ms", "ms", 1},
               {"us_each", "us a pair", 1},
               {"pairs_kept", "pairs kept"},
               {"matches_kept", "their matches"}},
              rows);
}

}  // namespace cudasift::demo
