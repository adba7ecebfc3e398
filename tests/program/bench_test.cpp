// `cudasift bench`: what it reports, never how fast.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

class BenchOn : public OnEachDevice {
 protected:
  std::string report(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"bench", folder.add_image("a.png", photograph()),
                                         "--runs=1", "--seconds=0", "--device", GetParam()});
    const Outcome outcome = run_program(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return outcome.out;
  }

  const TemporaryFolder folder;
};
CUDASIFT_SUITE_ON_EACH_DEVICE(BenchOn);

TEST_P(BenchOn, ReportsTimesCountsParityAndMemory) {
  const auto json = nlohmann::json::parse(report({"--json", "--only=extraction"}));
  const auto& row = json.at("images").at(0);
  EXPECT_EQ(row.at("image"), "a.png");
  EXPECT_EQ(row.at("features"), extract(photograph(), device()).size());
  EXPECT_GE(row.at("paired_percent"), 99.5);
  EXPECT_GT(row.at("bytes_per_pixel"), 0);
  EXPECT_DOUBLE_EQ(row.at("ratio"), row.value("opencv_ms", 0.0) / row.value("waiting_ms", 0.0));
  EXPECT_NEAR(json.at("geometric_mean").at("ratio"), row.at("ratio"), 1e-6);
  EXPECT_GT(row.at("drop_in_ms"), 0);
  EXPECT_GT(row.at("drop_in_float_ms"), 0);
  EXPECT_EQ(row.contains("device_ms"), device().is_cuda());
  EXPECT_EQ(row.contains("pinned_ms"), device().is_cuda());
}

TEST_P(BenchOn, TakesOtherPixelsAMaskAndOptionsWithoutOpenCv) {
  const std::string table =
      report({"--only=extraction,pairs", "--no-opencv", "--depth=f32", "--channels=bgra",
              "--max-features=77", "--mask", folder.add_image("mask.png", cv::Mat1b(8, 8, 255))});
  EXPECT_THAT(table, testing::ContainsRegex("a.png +77 "));
  EXPECT_THAT(table, testing::HasSubstr("geometric mean"));
  EXPECT_THAT(table, testing::Not(testing::HasSubstr("OpenCV")));
}

TEST_P(BenchOn, ReportsEveryPairOfACollection) {
  const auto rows = nlohmann::json::parse(
      report({folder.add_image("part.png", photograph()(cv::Rect(40, 20, 400, 280))),
              folder.add_image("noise.png", blurred_noise({100, 100})), "--json",
              "--only=collection"}))["collection"];
  EXPECT_EQ(rows.at(0).at("pairs"), 3);
  EXPECT_EQ(rows.at(1).at("verdicts"), nlohmann::json({{"planar_or_panoramic", 1}}));
}

TEST_P(BenchOn, ReportsFittingAndWholePairs) {
  const auto json = nlohmann::json::parse(report({"--json", "--only=fitting,pairs"}));
  EXPECT_FALSE(json.contains("images"));
  EXPECT_NEAR(json.at("fitting").at(0).at("inliers"), 1024, 60);
  EXPECT_GT(json.at("pairs").at(0).at("inliers"), 200);
  EXPECT_GT(json.at("pairs").at(0).at("ratio"), 0);
}

TEST_P(BenchOn, SlowReportsMatching) {
  EXPECT_THAT(report({"--only=matching", "--no-opencv"}), testing::HasSubstr("500 x 100000"));
}

TEST_P(BenchOn, ReportsThroughput) {
  const auto json = nlohmann::json::parse(report({"--json", "--only=throughput", "--lanes=2"}));
  const auto& row = json.at("throughput").at("images").at(0);
  EXPECT_EQ(row.at("features"), extract(photograph(), device()).size());
  EXPECT_EQ(row.at("lanes"), 2);
  EXPECT_GT(row.at("images_per_second"), 0);
  EXPECT_EQ(row.contains("copy_ms"), device().is_cuda());
}

TEST(BenchCommand, TimesTheDecodingOfAFolder) {
  const TemporaryFolder folder;
  folder.add_image("in/a.png", photograph());
  const Outcome outcome = run_program({"bench", "--only=decoding", "--json", folder / "in"});
  EXPECT_GT(nlohmann::json::parse(outcome.out).at("decoding").at(0).at("seconds"), 0);
}

TEST(BenchCommand, NamesAMissingImage) {
  EXPECT_TRUE(fails_in_one_line(run_program({"bench", "absent.png"}), {"absent.png"}));
}

TEST_P(BenchOn, SlowReportsBatches) {
  const Outcome outcome =
      run_program({"bench", "--only=batches", "--json", "--runs=1", "--seconds=0", "--no-doubling",
                   "--max-features=9", "--device", GetParam()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  const nlohmann::json rows = nlohmann::json::parse(outcome.out)["batches"][0]["batches"];
  EXPECT_EQ(rows.size(), 5);
  for (const nlohmann::json& row : rows) {
    for (const char* key : {"batch_ms", "loop_ms", "mosaic_ms", "waiting_ms"})
      EXPECT_GT(row.at(key), 0) << key;
  }
}

}  // namespace
}  // namespace cudasift::test
