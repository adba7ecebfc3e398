// The whole chain on photographs.

#include <cmath>
#include <cstdio>
#include <fstream>

#include <opencv2/calib3d.hpp>
#include <opencv2/imgproc.hpp>

#include <cudasift/extractor.hpp>
#include <cudasift/opencv.hpp>

#include "drawing/outline.hpp"
#include "match_ends.hpp"
#include "matching/scenes.hpp"
#include "support/devices.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class PhotographPairs : public OnEachDevice {
 protected:
  static Features extract(const cv::Mat& image) {
    return Extractor({}, device()).extract(image_view(image));
  }

  static std::optional<Homography> fit(const Features& a, const Features& b) {
    return HomographyEstimator({}, device()).homography(a, b, Matcher({}, device()).match(a, b));
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(PhotographPairs);

TEST_P(PhotographPairs, GiveTheTurnBetweenThem) {
  cv::Mat turned = photograph();
  const cv::Size size = turned.size();
  const Features upright = extract(turned);
  cv::Matx33d truth = cv::Matx33d::eye();
  for (int degrees = 0; degrees < 360; degrees += 90) {
    EXPECT_LT(corner_error(fit(upright, extract(turned)).value(), truth, size), 0.5) << degrees;
    truth = cv::Matx33d(0, -1, turned.rows - 1, 1, 0, 0, 0, 0, 1) * truth;
    cv::rotate(turned, turned, cv::ROTATE_90_CLOCKWISE);
  }
}

TEST_P(PhotographPairs, SlowHaveNoModelWhenUnrelated) {
  const std::pair<const char*, const char*> files[] = {
      {"oxford/bark/img1.png", "baboon.jpg"},   {"oxford/boat/img1.png", "aero1.jpg"},
      {"oxford/graf/img1.png", "graf1.png"},    {"oxford/leuven/img1.png", "leuvenA.jpg"},
      {"bench/church_640x480.jpg", "home.jpg"}, {"bench/mountains_1920x1080.jpg", "building.jpg"},
      {"formats/grey8.png", "box_in_scene.png"}};
  std::vector<Features> scenes{extract(blurred_noise({640, 480}))};
  for (const auto& [in_data, in_doc] : files) {
    scenes.push_back(extract(read_grey(data_file(in_data, in_doc))));
  }
  std::vector<Estimator> estimators;
  for (const Model kind : kModels) estimators.emplace_back(kind, FitOptions(), device());
  for (std::size_t a = 0; a < scenes.size(); ++a) {
    for (std::size_t b = 0; b < scenes.size(); ++b) {
      if (a == b) continue;
      for (const float ratio : {0.8F, 1.0F}) {
        SCOPED_TRACE(testing::Message() << a << " and " << b << " at a ratio of " << ratio);
        const std::vector<Match> matches = Matcher({ratio}, device()).match(scenes[a], scenes[b]);
        for (Estimator& estimator : estimators) {
          const auto model = estimator.fit({scenes[a], kCamera}, {scenes[b], kCamera}, matches);
          EXPECT_FALSE(model) << name(model->kind);
        }
      }
    }
  }
}

TEST_P(PhotographPairs, SlowRecoverAsManyOxfordHomographiesAsOpenCv) {
  if (!has_data_folder()) GTEST_SKIP() << "CUDASIFT_DATA is not set";
  int within_5 = 0;
  int within_3 = 0;
  for (const char* scene : {"bark", "boat", "graf", "leuven"}) {
    const std::filesystem::path folder = data_file("oxford") / scene;
    const cv::Mat first = read_grey(folder / "img1.png");
    const Features a = extract(first);
    for (int k = 2; k <= 6; ++k) {
      const auto model = fit(a, extract(read_grey(folder / cv::format("img%d.png", k))));
      const cv::Matx33d truth = demo::read_homography(folder / cv::format("H1to%dp", k));
      const double error = model ? corner_error(*model, truth, first.size()) : INFINITY;
      RecordProperty(cv::format("%s_%d", scene, k), cv::format("%.2f", error));
      within_5 += error <= 5 ? 1 : 0;
      within_3 += error <= 3 ? 1 : 0;
    }
  }
  std::printf("Of 20 pairs, %d are within 5 px and %d within 3 px\n", within_5, within_3);
  EXPECT_GE(within_5, 17);
  EXPECT_GE(within_3, 15);
}

// A photograph with its true camera, from a line of cameras.txt.
struct View {
  Features features;
  Camera camera;
  cv::Matx33d rotation;
  cv::Vec3d translation;
};

std::vector<View> read_views(const std::filesystem::path& folder, Device device) {
  Options options;
  options.contrast_threshold = 0.02F;
  options.max_features = 8000;
  options.root_sift = true;
  Extractor extractor(options, device);
  std::ifstream file(folder / "cameras.txt");
  std::vector<View> views;
  for (std::string image; file >> image;) {
    View& view = views.emplace_back();
    view.features = extractor.extract(image_view(read_grey(folder / image)));
    file >> view.camera.fx >> view.camera.fy >> view.camera.cx >> view.camera.cy;
    for (double& entry : view.rotation.val) file >> entry;
    for (double& entry : view.translation.val) file >> entry;
  }
  return views;
}

// The area under the share of poses within an error, up to 1 and 5 degrees, in percent.
class PoseScore {
 public:
  /// A fundamental matrix gets the pose that OpenCV finds for it with the true cameras.
  void add(std::optional<Fit> fit, const View& a, const View& b, const Scene& truth) {
    ++pairs_;
    if (!fit) return;
    if (fit->kind == Model::fundamental) {
      const demo::MatchEnds ends(truth.a, truth.b, truth.matches);
      const cv::Matx33d essential =
          matrix_of(b.camera).t() * cv::Matx33d(fit->b_from_a.data()) * matrix_of(a.camera);
      cv::recoverPose(essential, ends.a, ends.b, matrix_of(a.camera),
                      cv::Mat1d(3, 3, fit->rotation.data()),
                      cv::Mat1d(3, 1, fit->translation.data()), 1e6, cv::Mat(fit->inliers));
    }
    const double error = pose_error(*fit, truth);
    sums_ += cv::Vec2d(std::max(1 - error, 0.0), std::max(1 - error / 5, 0.0));
  }

  double at_1() const { return 100 * sums_[0] / pairs_; }
  double at_5() const { return 100 * sums_[1] / pairs_; }

 private:
  int pairs_ = 0;
  cv::Vec2d sums_;
};

Scene true_scene(const View& a, const View& b, const std::vector<Match>& matches) {
  const cv::Matx33d rotation = b.rotation * a.rotation.t();
  return {{},
          {},
          a.features.keypoints,
          b.features.keypoints,
          matches,
          rotation,
          b.translation - rotation * a.translation};
}

// Those within a pixel of their true epipolar line.
int count_right(const View& a, const View& b, const Scene& truth) {
  const cv::Vec3d t = truth.translation;
  const cv::Matx33d matrix = matrix_of(b.camera).inv().t() *
                             cv::Matx33d(0, -t[2], t[1], t[2], 0, -t[0], -t[1], t[0], 0) *
                             truth.rotation * matrix_of(a.camera).inv();
  TwoViewModel model;
  model.kind = Model::fundamental;
  std::copy_n(matrix.val, 9, model.b_from_a.begin());
  const std::vector<double> errors = errors_of(model, truth);
  return static_cast<int>(
      std::count_if(errors.begin(), errors.end(), [](double e) { return e <= 1; }));
}

TEST_P(PhotographPairs, SlowGivePosesAsGoodAsPoseLibsAndMoreMatchesWhenGuided) {
  if (!has_data_folder()) GTEST_SKIP() << "CUDASIFT_DATA is not set";
  struct Trial {
    Model kind;
    double poselib_at_1;
    double poselib_at_5;
    PoseScore plain{};
    PoseScore guided{};
    int right = 0;
    int right_when_guided = 0;
  } trials[] = {{Model::essential, 61.1, 81.8}, {Model::fundamental, 41.1, 60.3}};
  Matcher matcher({0.85F, false, INFINITY, true}, device());
  for (const char* folder : {"fountain", "courtyard"}) {
    const std::vector<View> views = read_views(data_file(folder), device());
    for (auto a = views.begin(); a != views.end(); ++a) {
      for (auto b = a + 1; b != views.end() && b - a <= 5; ++b) {
        const Scene plain = true_scene(*a, *b, matcher.match(a->features, b->features));
        for (Trial& trial : trials) {
          Estimator estimator(trial.kind, {1}, device());
          const auto run = [&](const Scene& truth, PoseScore& score, int& right) {
            auto fit = estimator.fit({truth.a, a->camera}, {truth.b, b->camera}, truth.matches);
            score.add(fit, *a, *b, truth);
            right += count_right(*a, *b, truth);
            return fit;
          };
          const Fit guide = run(plain, trial.plain, trial.right).value_or(Fit{});
          run(true_scene(*a, *b, matcher.match(a->features, b->features, {&guide, 1})),
              trial.guided, trial.right_when_guided);
        }
      }
    }
  }
  for (const Trial& trial : trials) {
    std::printf("%s: AUC %.1f and %.1f from %d right matches; guided, %.1f and %.1f from %d\n",
                name(trial.kind), trial.plain.at_1(), trial.plain.at_5(), trial.right,
                trial.guided.at_1(), trial.guided.at_5(), trial.right_when_guided);
    EXPECT_GE(trial.plain.at_1(), trial.poselib_at_1);
    EXPECT_GE(trial.plain.at_5(), trial.poselib_at_5);
    constexpr double kOnePair = 100.0 / 120;  // Another seed moves a score by as much.
    EXPECT_GE(trial.guided.at_1(), trial.plain.at_1() - kOnePair);
    EXPECT_GE(trial.guided.at_5(), trial.plain.at_5() - kOnePair);
    EXPECT_GE(trial.right_when_guided, 1.3 * trial.right);
  }
}

}  // namespace
}  // namespace cudasift::test
