#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>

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
}

}  // namespace
}  // namespace cudasift::test
