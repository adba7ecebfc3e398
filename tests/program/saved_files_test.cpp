// What the program makes of stacks, raw files, holes, feature files and outputs that fail.

#include <nlohmann/json.hpp>
#include <opencv2/imgcodecs.hpp>

#include "support/assertions.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

class SavedFilesOnCpu : public testing::Test, protected TemporaryFolder {
 protected:
  Outcome run_extract(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"extract", "--device=cpu", "-o", *this / "out"});
    return run_program(arguments);
  }

  static nlohmann::json match(std::vector<std::string> arguments) {
    arguments.insert(arguments.begin(), {"match", "--device=cpu", "--json"});
    const Outcome outcome = run_program(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    nlohmann::json result = nlohmann::json::parse(outcome.out);
    result.erase("milliseconds");
    return result;
  }

  const cv::Mat scene = blurred_noise({200, 150}, 1, 2);
};

TEST_F(SavedFilesOnCpu, EveryPageOfAStackGetsAResult) {
  std::vector<cv::Mat> pages;
  for (int page = 0; page < 12; ++page) pages.push_back(blurred_noise({90, 70}, page + 1));
  const std::string stack = *this / "stack.tif";
  cv::imwrite(stack, pages);
  ASSERT_EQ(run_extract({stack, "--page=3"}).status, 0);
  EXPECT_FALSE(fs::exists(*this / "out/stack.tif/0.npy"));
  ASSERT_EQ(run_extract({stack}).status, 0);
  EXPECT_THAT(run_extract({stack, "--skip-done"}).out, HasSubstr("earlier run"));
  fs::remove(*this / "out/stack.tif/5.npy");
  ASSERT_EQ(run_extract({stack, "--skip-done"}).status, 0);
  for (int page = 0; page < 12; ++page) {
    EXPECT_TRUE(same_bytes(read_npy(*this / cv::format("out/stack.tif/%d.npy", page)),
                           extract(pages[page], Device::cpu())));
  }

  const std::string third = add_image("third.png", pages[2]);
  EXPECT_TRUE(fails_in_one_line(run_program({"match", stack, third}), {stack, "--page"}));
  EXPECT_EQ(match({stack, third, "--page=2"}), match({stack, stack, "--page-a=2", "--page-b=2"}));
}

TEST_F(SavedFilesOnCpu, RawFilesAndThumbnailsArePassedOverWithACount) {
  add_image("in/a.jpg", scene);
  add_image("in/@eaDir/a.jpg/SYNOPHOTO_THUMB_M.jpg", scene);
  const std::string raw = add_file("in/a.DNG", read_file(add_image("thumbnail.tif", scene)));
  const Outcome outcome = run_extract({*this / "in"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("1 raw file"), HasSubstr("1 folder"),
                                          HasSubstr("1 of 1 done")));
  EXPECT_TRUE(fails_in_one_line(run_extract({raw}), {raw, "raw"}));
}

TEST_F(SavedFilesOnCpu, UnrelatedGroundUnderOnePatternOfHolesHasNoModel) {
  const cv::Mat holes = blurred_noise({640, 480}, 9, 8) > 150;
  std::vector<std::string> files;
  for (const int seed : {1, 2}) {
    cv::Mat ground;
    blurred_noise(holes.size(), seed, 2).convertTo(ground, CV_32F, 1.0 / 640, 0.3);
    files.push_back(add_image(std::to_string(seed) + ".tif", ground.setTo(NAN, holes)));
  }
  const nlohmann::json result = match(files);
  EXPECT_GT(result["features"][0], 500);
  EXPECT_TRUE(result["homography"].is_null());
}

TEST_F(SavedFilesOnCpu, AnImageWithNoFeaturesSaysWhy) {
  const std::string file = add_image("scene.png", scene);
  const std::string flat = add_image("flat.png", cv::Mat1b(scene.size(), 0));
  for (const auto& [arguments, reason] :
       std::vector<std::pair<std::vector<std::string>, std::string>>{
           {{flat}, "every pixel is 0"},
           {{add_image("tiny.png", cv::Mat1b(3, 9, 7))}, "only 9x3"},
           {{file, "--mask", flat}, "hide all"},
           {{add_image("dim.png", scene / 100)}, "from 0 to 3"},
           {{file, "--contrast-threshold=1"}, "thresholds"}}) {
    const Outcome outcome = run_extract(arguments);
    EXPECT_EQ(outcome.status, 0);
    EXPECT_THAT(outcome.out, testing::AllOf(HasSubstr("no features"), HasSubstr(reason)));
  }
  EXPECT_EQ(match({file, flat})["no_features"], nlohmann::json({{"b", "every pixel is 0"}}));
}

TEST_F(SavedFilesOnCpu, MatchTakesTheFilesOfExtract) {
  const std::string a = add_image("a.png", scene);
  const std::string b = add_image("b.png", scene(cv::Rect(9, 5, 180, 140)));
  ASSERT_EQ(run_extract({a, b}).status, 0);
  const std::string features = *this / "out/a.png.npy";
  const nlohmann::json expected = match({a, b});
  EXPECT_GT(expected["inliers"], 50);
  EXPECT_EQ(match({features, *this / "out/b.png.npy"}), expected);
  EXPECT_EQ(match({features, b}), expected);
  EXPECT_TRUE(fails_in_one_line(run_program({"match", features, b, "-o", *this / "pair.png"}),
                                {features, "needs the image"}));
  ASSERT_EQ(run_extract({a, "--detect-only"}).status, 0);
  EXPECT_TRUE(fails_in_one_line(run_program({"match", features, b}), {features, "no descriptors"}));
}

TEST_F(SavedFilesOnCpu, AMatrixMayBeSavedInAnyUsualWay) {
  const std::string a = add_image("a.png", scene);
  for (const char* text : {"1 0 3\n0 1 4\n0 0 1\n",
                           "\xEF\xBB\xBF"
                           "1,0,3\r\n0,1,4\r\n0,0,1",
                           "# A to B, 2024\r1;0;3\r0;1;4 # 5\r0;0;1",
                           "[[1., 0., 3.],\n [0., 1., 4.],\n [0., 0., 1.]]"}) {
    EXPECT_NEAR(match({a, a, "--truth", add_file("truth", text)})["corner_error"], 5, 1e-3) << text;
  }
}

TEST_F(SavedFilesOnCpu, AnOutputThatCannotBeWrittenIsOneErrorAtOnce) {
  for (const char* name : {"in/a.png", "in/b.png", "in/c.png"}) add_image(name, scene);
  add_file("out", "in the way");
  EXPECT_TRUE(fails_in_one_line(run_extract({*this / "in"}), {*this / "out"}));
  EXPECT_TRUE(fails_in_one_line(run_program({"extract", *this / "in", "-o", "/proc/self"}),
                                {"/proc/self"}));
}

TEST_F(SavedFilesOnCpu, SlowADiskThatFillsUpOrIsReadOnlyIsOneError) {
  if (run_command({"unshare", "-rm", "true"}).status != 0)
    GTEST_SKIP() << "needs a mount namespace";
  for (int index = 0; index < 20; ++index) add_image(cv::format("in/%d.png", index), scene);
  fs::create_directory(*this / "out");
  const char* script =
      R"(mount -t tmpfs -o "$3" none "$2" && exec "$0" extract "$1" -o "$2" --device=cpu)";
  for (const auto& [option, cause] : {std::pair("size=300k", "No space"), {"ro", "Read-only"}}) {
    EXPECT_TRUE(
        fails_in_one_line(run_command({"unshare", "-rm", "sh", "-c", script, built_program(),
                                       *this / "in", *this / "out", option}),
                          {cause}));
  }
}

}  // namespace
}  // namespace cudasift::test
