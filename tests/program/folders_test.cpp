// `cudasift extract` on folders.

#include <sys/stat.h>

#include <csignal>
#include <map>
#include <set>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

class Folder {
 protected:
  cv::Mat add(const std::string& name, int side = 64) {
    cv::Mat pixels = blurred_noise({side, side}, ++images_);
    folder.add_image(name, pixels);
    return pixels;
  }

  Outcome run(std::vector<std::string> arguments = {}, const std::string& devices = "cpu") const {
    arguments.insert(arguments.begin(),
                     {"extract", "-o", folder / output, "--device", devices, folder / "in"});
    return run_program(arguments);
  }

  std::set<std::string> outputs() const {
    std::set<std::string> names;
    for (const auto& entry : fs::recursive_directory_iterator(folder / output)) {
      if (!entry.is_directory()) names.insert(entry.path().lexically_relative(folder / output));
    }
    names.erase(".cudasift-done");
    return names;
  }

  Features result(const std::string& name) const {
    return read_npy(folder / (output + "/" + name + ".npy"));
  }

  const TemporaryFolder folder;
  std::string output = "out";

 private:
  int images_ = 0;
};

class FolderOn : public OnEachDevice, public Folder {};
CUDASIFT_SUITE_ON_EACH_DEVICE(FolderOn);
class Folders : public testing::Test, public Folder {};

TEST_P(FolderOn, TwoWorkersGiveTheLoneExtractorsBytesAndASummary) {
  std::map<std::string, cv::Mat> images;
  for (const char* name : {"a.png", "A.PNG", "day1/a.png", "day1/x y/é.bmp", "day2/a.png"}) {
    images[name] = add(std::string("in/") + name);
  }
  const std::string name = device().to_string();
  const Outcome outcome = run({"--memory-limit=1G"}, name + "," + name);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, testing::ContainsRegex("5 of 5 done in .* s\n(  [0-5] on " + name +
                                                  " [^\n]*\n){2}$"));
  EXPECT_EQ(outputs().size(), images.size());
  for (const auto& [file, pixels] : images) {
    EXPECT_TRUE(same_bytes(result(file), extract(pixels, device()))) << file;
  }
}

TEST_F(Folders, WhatIsPlainlyNoImageIsPassedOver) {
  add("in/a.png");
  add("in/.thumbnails/a.png");
  add("elsewhere/b.png");
  fs::copy_file(folder / "in/a.png", folder / "in/scan");
  for (const char* name : {"notes.txt", "a.png.xmp", "._a.png", ".DS_Store", "Thumbs.db"}) {
    folder.add_file(std::string("in/") + name, "Not a picture.");
  }
  mkfifo((folder / "in/pipe").c_str(), 0600);
  fs::create_directory_symlink(folder / "elsewhere", folder / "in/linked");
  fs::create_directory_symlink(folder / "in", folder / "elsewhere/loop");
  EXPECT_EQ(run().status, 0);
  EXPECT_THAT(outputs(), ElementsAre("a.png.npy", "linked/b.png.npy", "scan.npy"));
}

TEST_F(Folders, APictureThatCannotBeReadIsNamed) {
  add("in/z.png");
  folder.add_file("in/phone.HEIC", "An encoding that OpenCV lacks.");
  fs::create_symlink(folder / "absent", folder / "in/dangling.jpg");
  mkfifo((folder / "in/pipe.png").c_str(), 0600);
  const Outcome outcome = run();
  EXPECT_EQ(outcome.status, 1);
  EXPECT_THAT(outcome.err, testing::ContainsRegex("dangling.jpg: No such.*phone.HEIC: .*pipe.png"));
  EXPECT_THAT(outputs(), ElementsAre("z.png.npy"));
}

TEST_F(Folders, AFolderWithNoImagesIsAnError) {
  folder.add_file("in/notes.txt", "");
  EXPECT_TRUE(fails_in_one_line(run(), {folder / "in", "no images"}));
}

TEST_F(Folders, NamesakesInSeveralFoldersKeepResultsOfTheirOwn) {
  const cv::Mat first = add("in/a.png");
  const cv::Mat second = add("right/a.png");
  const cv::Mat third = add("more/right/a.png");
  ASSERT_EQ(run({folder / "right", folder / "more", folder / "in/a.png"}).status, 0);
  EXPECT_EQ(outputs().size(), 3);
  EXPECT_TRUE(same_bytes(result("in/a.png"), extract(first, Device::cpu())));
  EXPECT_TRUE(same_bytes(result("more/right/a.png"), extract(third, Device::cpu())));
  const std::string top = fs::path(folder / "").parent_path().filename();
  EXPECT_TRUE(same_bytes(result(top + "/right/a.png"), extract(second, Device::cpu())));
}

TEST_F(Folders, ResultsWithinTheInputAreNotReadBack) {
  output = "in/out";
  add("in/a.png");
  for (int turn = 0; turn < 2; ++turn) EXPECT_EQ(run({"--draw"}).status, 0);
  EXPECT_THAT(outputs(), ElementsAre("a.png.keypoints.png", "a.png.npy"));
}

TEST_F(Folders, EachImageTakesItsMaskFromAFolder) {
  const cv::Mat open = add("in/day1/open.bmp");
  add("in/shut.bmp");
  add("in/bare.bmp");
  folder.add_image("in/masks/day1/open.bmp.png", cv::Mat1b(open.size(), 1));
  folder.add_image("in/masks/shut.png", cv::Mat1b(open.size(), 0));
  EXPECT_TRUE(fails_in_one_line(run({"--mask", folder / "in/masks"}), {"masks/bare.bmp.png"}));
  EXPECT_THAT(outputs(), ElementsAre("day1/open.bmp.npy", "shut.bmp.npy"));
  EXPECT_TRUE(same_bytes(result("day1/open.bmp"), extract(open, Device::cpu())));
  EXPECT_EQ(result("shut.bmp").size(), 0);
}

TEST_F(Folders, ASecondRunSkipsOnlyWhatIsStillRight) {
  for (const char* name : {"in/kept.png", "in/changed.png", "in/removed.png"}) add(name);
  ASSERT_EQ(run().status, 0);
  const cv::Mat changed = add("in/changed.png", 80);
  fs::remove(folder / "out/removed.png.npy");
  const Outcome second = run({"--skip-done"});
  EXPECT_EQ(second.status, 0);
  EXPECT_THAT(second.out, Not(HasSubstr("kept.png")));
  EXPECT_THAT(second.out, HasSubstr("1 of them by an earlier run"));
  EXPECT_TRUE(same_bytes(result("changed.png"), extract(changed, Device::cpu())));
  EXPECT_EQ(outputs().size(), 3);

  // The journal still has the first options, but their results have been replaced since.
  for (const char* option : {"--max-features=3", "--max-features=0", "--sigma=1.6000001"}) {
    EXPECT_THAT(run({"--skip-done", option}).out, Not(HasSubstr("earlier run"))) << option;
  }
}

TEST_F(Folders, ASignalLeavesOnlyWholeFilesAndASecondRunFinishes) {
  constexpr std::size_t kImages = 200;
  add("in/0.png", 96);
  for (std::size_t index = 1; index < kImages; ++index) {
    fs::create_symlink("0.png", folder / ("in/" + std::to_string(index) + ".png"));
  }
  constexpr const char* kSignalOnceBegun =
      R"((until [ -e "$2/0.png.npy" ]; do :; done; kill -$3 $$) & )"
      R"(exec "$0" extract "$1" -o "$2" --device=cpu --threads=2)";
  for (const int signal : {SIGKILL, SIGTERM}) {
    fs::remove_all(folder / "out");
    const Outcome outcome = run_command({"sh", "-c", kSignalOnceBegun, built_program(),
                                         folder / "in", folder / "out", std::to_string(signal)});
    if (outcome.status == 0) continue;  // On a busy machine the signal may come too late.
    EXPECT_EQ(outcome.status, 128 + signal);
    for (const std::string& name : outputs()) {
      EXPECT_TRUE(same_bytes(read_npy(folder / ("out/" + name)), result("0.png"))) << name;
    }
  }
  EXPECT_THAT(run({"--skip-done"}).out, HasSubstr("by an earlier run"));
  EXPECT_EQ(outputs().size(), kImages);
}

TEST_F(Folders, AListMustBeOfOneKind) {
  add("in/a.png");
  EXPECT_TRUE(fails_in_one_line(run({}, "cpu,cuda:0"), {"all GPUs or all CPU workers"}));
  EXPECT_TRUE(fails_in_one_line(run({}, "cpu,"), {"device is ''"}));
  for (const char* limit : {"--memory-limit=lots", "--memory-limit=-1G", "--memory-limit=0"}) {
    EXPECT_TRUE(fails_in_one_line(run({limit}), {"--memory-limit"})) << limit;
  }
}

TEST(EveryGpuExample, FindsTheFeatures) {
  const TemporaryFolder folder;
  const std::string file = folder.add_image("a.png", photograph());
  const Outcome outcome = run_command({built_program("example_every_gpu"), file, file});
  const std::string line =
      std::to_string(extract(photograph(), Device::automatic()).size()) + " features\n";
  EXPECT_THAT(outcome.out, testing::StartsWith(line + line)) << outcome.err;
}

}  // namespace
}  // namespace cudasift::test
