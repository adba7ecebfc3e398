#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

#include "support/devices.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;
using testing::Not;

class MatchOn : public OnEachDevice {
 protected:
  static std::string report(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"match", "--device", GetParam()});
    const Outcome outcome = run_program(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  const TemporaryFolder folder;
  const std::string photo = folder.add_image("photo.png", photograph());
};
CUDASIFT_SUITE_ON_EACH_DEVICE(MatchOn);

TEST_P(MatchOn, RecoversAndDrawsTheGraffitiPair) {
  const json result = json::parse(
      report({data_file("oxford/graf/img1.png", "graf1.png"),
              data_file("oxford/graf/img3.png", "graf3.png"), "--json", "-o", folder / "pair.png",
              "--truth", data_file("oxford/graf/H1to3p", "H1to3p.xml")}));
  EXPECT_GT(result.at("features").at(1), 2000);
  EXPECT_GT(result.at("inliers"), 300);
  EXPECT_GT(result.at("matches"), result.at("inliers"));
  EXPECT_NEAR(result.at("homography").at(0).at(2), 225.7, 2);
  EXPECT_LT(result.at("corner_error"), 2);
  EXPECT_EQ(cv::imread(folder / "pair.png").size(), cv::Size(1600, 640));
}

TEST_P(MatchOn, ReportsNoModelAsAResult) {
  const std::string noise = folder.add_image("noise.png", blurred_noise({200, 400}));
  const std::string blank = folder.add_image("blank.png", cv::Mat1b(1, 1, 7));
  for (const std::string& other : {noise, blank}) {
    const json result = json::parse(report({photo, other, "--json", "-o", folder / "pair.jpg"}));
    EXPECT_TRUE(result.at("homography").is_null());
    EXPECT_EQ(result.at("inliers"), 0);
  }
  EXPECT_THAT(report({blank, photo, "--model", "fundamental"}), HasSubstr("no model"));
}

TEST_P(MatchOn, PointsToTheFundamentalMatrixForADeepScene) {
  // Strips at different depths, seen by a camera that moved sideways.
  const cv::Mat left = blurred_noise({480, 360}, 1, 2);
  cv::Mat right(360, 400, CV_8U);
  for (int strip = 0; strip < 6; ++strip) {
    left(cv::Rect(strip * strip * 37 % 80, 60 * strip, 400, 60))
        .copyTo(right.rowRange(60 * strip, 60 * strip + 60));
  }
  const std::string a = folder.add_image("left.png", left);
  const std::string b = folder.add_image("right.png", right);
  EXPECT_THAT(report({a, b}), HasSubstr("--model fundamental"));
  EXPECT_THAT(report({a, a}), Not(HasSubstr("--model fundamental")));

  const json result = json::parse(report({a, b, "--model", "fundamental", "--json"}));
  EXPECT_GT(result.at("inliers"), 0.95 * result.at("matches").get<double>());
  // Its epipolar lines are the rows.
  const json& matrix = result.at("fundamental");
  EXPECT_NEAR(matrix[1][2].get<double>() / matrix[2][1].get<double>(), -1, 0.05);

  const json pose = json::parse(report({"--model", "essential", "--camera", "500,500,200,180", a, b,
                                        "--json", "-o", folder / "lines.png"}));
  EXPECT_NEAR(pose.at("translation").at(0), -1, 0.01);
  EXPECT_NEAR(pose.at("rotation").at(2).at(2), 1, 0.001);
  EXPECT_NEAR(pose.at("essential").at(1).at(2), 1, 0.01);
  // A line's colour runs the whole width of a row.
  cv::Mat yellow;
  cv::inRange(cv::imread(folder / "lines.png"), cv::Scalar(0, 210, 245), cv::Scalar(10, 230, 255),
              yellow);
  EXPECT_GT(cv::countNonZero(yellow), 2 * yellow.cols);
}

TEST_P(MatchOn, FitsEachPlanarModelUnderItsName) {
  const std::string part = folder.add_image("part.png", photograph()(cv::Rect(40, 20, 400, 280)));
  for (const char* model : {"translation", "rigid", "similarity", "affine"}) {
    const json result = json::parse(report({photo, part, "--model", model, "--json"}));
    EXPECT_EQ(result.at("model"), model);
    EXPECT_NEAR(result.at(model).at(0).at(2), -40, 0.1);
    EXPECT_NEAR(result.at(model).at(1).at(2), -20, 0.1);
  }
}

TEST_P(MatchOn, FindsMoreInliersWhenGuided) {
  std::vector<std::string> arguments{data_file("oxford/graf/img1.png", "graf1.png"),
                                     data_file("oxford/graf/img3.png", "graf3.png"), "--json",
                                     "--symmetric"};
  const int plain = json::parse(report(arguments)).at("inliers");
  arguments.emplace_back("--guided");
  EXPECT_GT(json::parse(report(arguments)).at("inliers"), 1.3 * plain);
}

TEST_P(MatchOn, HasNoModelForUnrelatedScenesUnderOneStamp) {
  const auto stamped = [&](int seed) {
    cv::Mat image = blurred_noise({640, 480}, seed, 2);
    image.rowRange(440, 480) = 0;
    cv::putText(image, cv::format("2025-03-14 09:26:5%d GATE 8", seed), {10, 470}, 0, 1, 255, 2);
    return folder.add_image(std::to_string(seed) + ".png", image);
  };
  for (const char* model : {"translation", "homography", "fundamental"}) {
    const json result = json::parse(report({stamped(1), stamped(2), "--model", model, "--json"}));
    EXPECT_GT(result.at("matches"), 100);
    EXPECT_TRUE(result.at(model).is_null()) << model;
  }
}

TEST(StackExample, UndoesTheDriftOfTwentySlices) {
  const TemporaryFolder folder;
  const cv::Mat specimen = blurred_noise({400, 400}, 1, 3);
  std::vector<std::string> command{built_program("example_align_stack"), folder / "aligned"};
  cv::RNG random(1);
  cv::Mat first;
  for (int i = 0; i < 20; ++i) {
    cv::Mat drift = cv::getRotationMatrix2D({200, 200}, 0.5 * i, 1);
    drift.col(2) += cv::Vec2d(1.3 * i - 60, -0.7 * i - 60);
    cv::Mat slice;
    cv::warpAffine(specimen, slice, drift, {280, 280}, cv::INTER_CUBIC);
    if (i == 0) first = slice.clone();
    cv::Mat1s noise(slice.size());
    random.fill(noise, cv::RNG::NORMAL, 0, 4);
    cv::add(slice, noise, slice, cv::noArray(), CV_8U);
    command.push_back(folder.add_image("slice" + std::to_string(i) + ".png", slice));
  }
  const Outcome outcome = run_command(command);
  ASSERT_EQ(outcome.status, 0) << outcome.err;

  const cv::Mat last = cv::imread(folder / "aligned/19.png", cv::IMREAD_GRAYSCALE);
  for (const cv::Rect corner : {cv::Rect(50, 50, 64, 64), cv::Rect(160, 160, 64, 64)}) {
    const cv::Point2d shift = cv::phaseCorrelate(cv::Mat1f(first(corner)), cv::Mat1f(last(corner)));
    EXPECT_LT(cv::norm(shift), 0.5);
  }
}

TEST_P(MatchOn, MasksEachImageOnItsOwn) {
  const std::string black = folder.add_image("black.png", cv::Mat1b(photograph().size(), 0));
  const json counts = json::parse(report({photo, photo, "--mask-b", black, "--json"}))["features"];
  EXPECT_GT(counts.at(0), 0);
  EXPECT_EQ(counts.at(1), 0);
}

using GraphExampleOnGpu = OnGpu;

TEST_F(GraphExampleOnGpu, FindsTheReferenceInTheFramesThatShowIt) {
  const TemporaryFolder folder;
  const cv::Rect view(40, 20, 400, 280);
  const Outcome outcome = run_command({built_program("example_graph_replay"),
                                       folder.add_image("reference.png", photograph()),
                                       folder.add_image("shown.png", photograph()(view)),
                                       folder.add_image("other.png", blurred_noise(view.size()))});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_THAT(outcome.out, testing::ContainsRegex("shown.png: [0-9]{3,} inliers"));
  EXPECT_THAT(outcome.out, HasSubstr("other.png: 0 inliers"));
}

TEST(MatchCommand, NamesWhatIsWrong) {
  const TemporaryFolder folder;
  const std::string photo = folder.add_image("photo.png", photograph());
  const auto with = [&](const std::string& option, const std::string& value) {
    return run_program({"match", photo, photo, option, value});
  };
  EXPECT_TRUE(fails_in_one_line(run_program({"match", photo, "absent.png"}), {"absent.png"}));
  EXPECT_TRUE(fails_in_one_line(with("--ratio", "2"), {"ratio is 2"}));
  EXPECT_TRUE(fails_in_one_line(with("--truth", folder.add_file("eight", "1 0 0 0 1 0 0 0")),
                                {"nine numbers"}));
  EXPECT_TRUE(fails_in_one_line(with("-o", folder / "pair"), {"extension"}));
  EXPECT_TRUE(fails_in_one_line(with("-o", photo), {"overwrite"}));
  EXPECT_TRUE(fails_in_one_line(with("--save-matches", folder / "list.txt"), {".npy"}));
  EXPECT_TRUE(fails_in_one_line(with("--model", "shear"), {"shear", "similarity"}));
  EXPECT_TRUE(fails_in_one_line(with("--model", "essential"), {"--camera"}));
  EXPECT_TRUE(fails_in_one_line(with("--camera", "9,9,0,0"), {"--model essential"}));
  EXPECT_TRUE(fails_in_one_line(with("--camera-a", "9,9"), {"FX,FY,CX,CY"}));
}

}  // namespace
}  // namespace cudasift::test
