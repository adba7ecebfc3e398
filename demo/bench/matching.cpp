#include "bench/matching.hpp"

#include <opencv2/calib3d.hpp>
#include <opencv2/features2d.hpp>
#include <opencv2/imgproc.hpp>

#include <cudasift/homography.hpp>

#include "bench/opencv_sift.hpp"
#include "drawing/outline.hpp"
#include "match_ends.hpp"

namespace cudasift::demo {
namespace {

// Beyond this many distances, one call of OpenCV's matcher takes seconds.
constexpr double kMaxOpenCvDistances = 1e8;

bool opencv_is_quick(const BenchSetup& setup, std::size_t queries, std::size_t trains) {
  return setup.with_opencv && static_cast<double>(queries * trains) <= kMaxOpenCvDistances;
}

cv::Mat as_matrix(std::vector<Descriptor>& descriptors) {
  return {static_cast<int>(descriptors.size()), kDescriptorBytes, CV_8U, descriptors.data()};
}

// OpenCV's matcher is quicker on floats than on bytes.
cv::Mat as_floats(std::vector<Descriptor> descriptors) { return cv::Mat1f(as_matrix(descriptors)); }

std::vector<Match> opencv_match(const cv::Mat& query, const cv::Mat& train) {
  std::vector<std::vector<cv::DMatch>> neighbours;
  if (train.rows >= 2) cv::BFMatcher().knnMatch(query, train, neighbours, 2);
  std::vector<Match> matches;
  for (const std::vector<cv::DMatch>& two : neighbours) {
    if (two[0].distance < MatchOptions().ratio * two[1].distance) {
      matches.push_back({two[0].queryIdx, two[0].trainIdx, two[0].distance});
    }
  }
  return matches;
}

const Camera kCamera{1500, 1500, 960, 540};

void opencv_fit(const MatchEnds& ends, Model model = Model::homography) {
  constexpr double kConfidence = 0.995;
  const FitOptions ours;
  if (ends.a.size() < 4) return;
  if (model == Model::essential) {
    const cv::Matx33d camera(kCamera.fx, 0, kCamera.cx, 0, kCamera.fy, kCamera.cy, 0, 0, 1);
    cv::findEssentialMat(ends.a, ends.b, camera, cv::USAC_MAGSAC, kConfidence, ours.threshold,
                         ours.hypotheses);
  } else if (model == Model::fundamental) {
    cv::findFundamentalMat(ends.a, ends.b, cv::USAC_MAGSAC, ours.threshold, kConfidence,
                           ours.hypotheses);
  } else {
    cv::findHomography(ends.a, ends.b, cv::USAC_MAGSAC, ours.threshold, cv::noArray(),
                       ours.hypotheses, kConfidence);
  }
}

// Adds the time of `enqueue` and a wait for its stream on a GPU, and that of `waiting`.
void time_calls(const BenchSetup& setup, const std::function<void(Stream)>& enqueue,
                const std::function<void()>& waiting, Json& row) {
  if (setup.device.is_cuda()) {
    const DeviceStream stream(setup.device);
    row["device_ms"] = median_milliseconds(setup.effort, [&] {
      enqueue(stream);
      stream.wait();
    });
  }
  row["waiting_ms"] = median_milliseconds(setup.effort, waiting);
}

void time_opencv(const BenchSetup& setup, const std::function<void()>& work, Json& row) {
  const double milliseconds = median_milliseconds(setup.effort, work);
  row["opencv_ms"] = milliseconds;
  row["ratio"] = milliseconds / row["waiting_ms"].get<double>();
}

void print_with_times(std::vector<Column> columns, const Json& rows) {
  columns.insert(columns.end(), {{"device_ms", "device ms", 3},
                                 {"waiting_ms", "waiting ms", 3},
                                 {"opencv_ms", "OpenCV ms", 2},
                                 {"ratio", "ratio", 1}});
  print_table(columns, rows);
}

DeviceFeatures uploaded(const Features& features, int room, Device device) {
  DeviceFeatures copy(room * static_cast<int>(features.size()), device);
  copy.upload(features);
  return copy;
}

Features random_features(int count, cv::RNG& random) {
  Features features{std::vector<Keypoint>(count), std::vector<Descriptor>(count)};
  random.fill(as_matrix(features.descriptors), cv::RNG::UNIFORM, 0, 256);
  for (Keypoint& keypoint : features.keypoints) {
    keypoint = {random.uniform(0.0F, 1920.0F), random.uniform(0.0F, 1080.0F)};
  }
  return features;
}

cv::Matx33d oblique_view(cv::Size size) {
  return {0.9, 0.1, 0.05 * size.width, -0.05, 0.95, 0.05 * size.height, 0.1 / size.width, 0, 1};
}

// Half of the smaller set has a match. Each buffer holds `room` times its count.
Json measure_sets(const BenchSetup& setup, int queries, int trains, int room) {
  cv::RNG random(1);
  const Features query = random_features(queries, random);
  Features train = random_features(trains, random);
  for (int i = 0; i < std::min(queries, trains); i += 2)
    train.descriptors[i] = query.descriptors[i];

  const DeviceFeatures a = uploaded(query, room, setup.device);
  const DeviceFeatures b = uploaded(train, room, setup.device);
  const DeviceMatches matches(a.capacity(), setup.device);
  Matcher matcher({}, setup.device);
  matcher.reserve(a.capacity(), b.capacity());

  Json row{{"sets", cv::format("%d x %d%s", queries, trains, room > 1 ? ", roomy" : "")},
           {"queries", queries},
           {"trains", trains},
           {"capacity", a.capacity()}};
  time_calls(
      setup, [&](Stream stream) { matcher.match_async(a, b, matches, stream); },
      [&] { matcher.match(query, train); }, row);
  if (room == 1 && opencv_is_quick(setup, queries, trains)) {
    const cv::Mat query_floats = as_floats(query.descriptors);
    const cv::Mat train_floats = as_floats(train.descriptors);
    time_opencv(setup, [&] { opencv_match(query_floats, train_floats); }, row);
  }
  return row;
}

// Where a camera that has turned and stepped aside sees a point of this depth.
cv::Point2d after_a_step(cv::Point2d point, double depth) {
  const cv::Matx33d turn(0.995, 0, -0.0999, 0, 1, 0, 0.0999, 0, 0.995);
  const cv::Point3d ray((point.x - kCamera.cx) / kCamera.fx, (point.y - kCamera.cy) / kCamera.fy,
                        1);
  const cv::Point3d seen = turn * (depth * ray) + cv::Point3d(1, 0.1, 0.2);
  return {kCamera.fx * seen.x / seen.z + kCamera.cx, kCamera.fy * seen.y / seen.z + kCamera.cy};
}

Json measure_fit(const BenchSetup& setup, Model model, int count, int inlier_percent) {
  cv::RNG random(1);
  const Features from = random_features(count, random);
  Features to = random_features(count, random);
  std::vector<Match> list;
  for (int i = 0; i < count; ++i) {
    list.push_back({i, i});
    if (random.uniform(0, 100) >= inlier_percent) continue;
    const cv::Point2d point(from.keypoints[i].x, from.keypoints[i].y);
    const cv::Point2d moved = is_epipolar(model) ? after_a_step(point, random.uniform(5.0, 15.0))
                                                 : transfer(oblique_view({1920, 1080}), point);
    to.keypoints[i] = {static_cast<float>(moved.x + random.gaussian(0.5)),
                       static_cast<float>(moved.y + random.gaussian(0.5))};
  }

  const DeviceFeatures a = uploaded(from, 1, setup.device);
  const DeviceFeatures b = uploaded(to, 1, setup.device);
  DeviceMatches matches(count, setup.device);
  matches.upload(list);
  const DeviceFit result(count, setup.device);
  Estimator estimator(model, {}, setup.device);
  estimator.reserve(count);

  Json row{{"model", name(model)}, {"matches", count}};
  std::optional<Fit> fit;
  time_calls(
      setup,
      [&](Stream stream) {
        estimator.fit_async({a, kCamera}, {b, kCamera}, matches, result, stream);
      },
      [&] { fit = estimator.fit({from, kCamera}, {to, kCamera}, list); }, row);
  row["inliers"] = fit ? fit->inlier_count : 0;
  if (setup.with_opencv) {
    const MatchEnds ends(from.keypoints, to.keypoints, list);
    time_opencv(setup, [&] { opencv_fit(ends, model); }, row);
  }
  return row;
}

}  // namespace

Json measure_matching(const BenchSetup& setup) {
  return {measure_sets(setup, 2048, 2048, 1),     measure_sets(setup, 8192, 8192, 1),
          measure_sets(setup, 32'768, 32'768, 1), measure_sets(setup, 500, 100'000, 1),
          measure_sets(setup, 100'000, 500, 1),   measure_sets(setup, 2048, 2048, 10),
          measure_sets(setup, 8192, 8192, 10)};
}

Json measure_fitting(const BenchSetup& setup) {
  Json rows;
  for (const Model model : {Model::homography, Model::fundamental, Model::essential}) {
    // At the lower share of inliers, every hypothesis is tried.
    for (const int percent : {50, is_epipolar(model) ? 30 : 20}) {
      rows.push_back(measure_fit(setup, model, 2048, percent));
    }
  }
  for (const int count : {8192, 32'768}) {
    rows.push_back(measure_fit(setup, Model::homography, count, 50));
  }
  return rows;
}

Json measure_pair(const BenchSetup& setup, const Sample& image) {
  const cv::Size size = image.pixels.size();
  Sample warped{{}, image.white_level, image.black_level};
  cv::warpPerspective(image.pixels, warped.pixels, oblique_view(size), size);

  Extractor extractor(setup.options, setup.device);
  Matcher matcher({}, setup.device);
  HomographyEstimator estimator({}, setup.device);
  Json row;
  const auto run_waiting = [&] {
    const Features from = extractor.extract(image.view());
    const Features to = extractor.extract(warped.view());
    const std::vector<Match> matches = matcher.match(from, to);
    const std::optional<Homography> fit = estimator.homography(from, to, matches);
    row["features"] = std::max(from.size(), to.size());
    row["matches"] = matches.size();
    row["inliers"] = fit ? fit->inlier_count : 0;
  };
  run_waiting();

  const int count = row["features"];
  const int capacity = count + count / 4 + 1;
  const Buffer first = copy_to(image.pixels, setup.device);
  const Buffer second = copy_to(warped.pixels, setup.device);
  const DeviceFeatures a(capacity, setup.device);
  const DeviceFeatures b(capacity, setup.device);
  const DeviceMatches matches(capacity, setup.device);
  const DeviceHomography model(capacity, setup.device);
  for (const ImageView& view : {image.view(), warped.view()}) reserve_for(extractor, view);
  matcher.reserve(capacity, capacity);
  estimator.reserve(capacity);
  const auto enqueue = [&](Stream stream) {
    extractor.extract_async(relocated(image.view(), first), a, stream);
    extractor.extract_async(relocated(warped.view(), second), b, stream);
    matcher.match_async(a, b, matches, stream);
    estimator.homography_async(a, b, matches, model, stream);
  };
  time_calls(setup, enqueue, run_waiting, row);

  if (opencv_is_quick(setup, count, count)) {
    const auto run_opencv = [&] {
      const Features from = opencv_extract(to_8_bit(image.view()), setup.options);
      const Features to = opencv_extract(to_8_bit(warped.view()), setup.options);
      opencv_fit({from.keypoints, to.keypoints,
                  opencv_match(as_floats(from.descriptors), as_floats(to.descriptors))});
    };
    time_opencv(setup, run_opencv, row);
  }
  return row;
}

void print_matching(const Json& rows) {
  print_with_times({{"sets", "descriptors"}, {"capacity", "capacity"}}, rows);
}

void print_fitting(const Json& rows) {
  print_with_times({{"model", "model"}, {"matches", "matches"}, {"inliers", "inliers"}}, rows);
}

void print_pairs(const Json& rows) {
  print_with_times({{"image", "image"},
                    {"features", "features"},
                    {"matches", "matches"},
                    {"inliers", "inliers"}},
                   rows);
}

}  // namespace cudasift::demo
