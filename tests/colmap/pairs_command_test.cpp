// `cudasift pairs`.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>

#include "colmap/project.hpp"
#include "support/devices.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

class PairsCommand : public OnEachDevice, protected Project {
 protected:
  Outcome pairs(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {built_program(), "pairs", images, "--device", GetParam(),
                                         "--max-features=500"});
    return run_command(arguments);
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(PairsCommand);

TEST_P(PairsCommand, TellsPairsAndGroupsAsJsonAsATableAndAsAPicture) {
  add_views(3, "room/\"é\" ");
  add("9.jpg", jpeg(photograph()(cv::Rect(0, 0, 400, 300))));
  add("10.jpg", jpeg(photograph()(cv::Rect(60, 10, 400, 300))));
  add("lone.jpg", jpeg(blurred_noise({200, 200}, 77, 2)));
  const Outcome outcome = pairs({"--json", "-o", folder / "pairs.png"});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const auto json = nlohmann::json::parse(outcome.out);
  const std::vector<std::vector<std::string>> groups{
      {"room/\"é\" 0.jpg", "room/\"é\" 1.jpg", "room/\"é\" 2.jpg"},
      {"9.jpg", "10.jpg"},
      {"lone.jpg"}};
  EXPECT_EQ(json["groups"].get<std::vector<std::vector<std::string>>>(), groups);
  ASSERT_EQ(json["pairs"].size(), 4);
  EXPECT_EQ(json["pairs"][0]["a"], "9.jpg");
  EXPECT_EQ(json["pairs"][0]["b"], "10.jpg");
  for (const auto& pair : json["pairs"]) {
    EXPECT_GE(pair["matches"], pair["inliers"]);
    EXPECT_GT(pair["inliers"], 30);
  }

  const cv::Mat1b picture = cv::imread(folder / "pairs.png", cv::IMREAD_GRAYSCALE);
  const int cell = picture.rows / 6;
  const auto is_lit = [&](int row, int column) {
    return picture(row * cell + 1, picture.cols - (6 - column) * cell + 1) > 50;
  };
  EXPECT_TRUE(is_lit(0, 2) && is_lit(2, 0) && is_lit(3, 4));
  EXPECT_FALSE(is_lit(0, 3) || is_lit(5, 4) || is_lit(1, 1));
  EXPECT_THAT(pairs({}).out,
              testing::ContainsRegex("[0-9]  9.jpg  10.jpg\n.*group of 3.*nothing:\n  lone.jpg"));
}

TEST_P(PairsCommand, NamesABadImageAndOverwritesNoPhotograph) {
  add_views(2);
  const std::string first = read_file(images + "/0.jpg");
  EXPECT_TRUE(fails_in_one_line(pairs({"-o", images + "/0.jpg"}), {"outside the folder"}));
  EXPECT_TRUE(read_file(images + "/0.jpg") == first);
  add("bad.jpg", "Not a picture.");
  const Outcome outcome = pairs({"--json"});
  EXPECT_TRUE(fails_in_one_line(outcome, {"bad.jpg"}));
  EXPECT_EQ(nlohmann::json::parse(outcome.out)["pairs"].size(), 1);
}

}  // namespace
}  // namespace cudasift::test
