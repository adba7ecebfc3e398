// `cudasift extract`: its options and its outputs.

#include <opencv2/imgcodecs.hpp>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;

using ExtractOn = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(ExtractOn);

TEST_P(ExtractOn, WritesTheLibrarysFeaturesAndSaysWhere) {
  const TemporaryFolder folder;
  const Outcome outcome = run_program({"extract", folder.add_image("a.png", photograph()), "-o",
                                       folder / "new/out", "--device", GetParam()});
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.err, "");
  EXPECT_THAT(outcome.out, HasSubstr(folder / "new/out/a.png.npy"));
  EXPECT_THAT(outcome.out, HasSubstr("on " + device().to_string()));
  EXPECT_TRUE(same_bytes(read_npy(folder / "new/out/a.png.npy"), extract(photograph(), device())));
}

class ExtractCommand : public testing::Test {
 protected:
  Outcome run_with(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"extract", file, "-o", folder / "out"});
    return run_program(arguments);
  }

  Features result_with(std::vector<std::string> arguments) const {
    arguments.insert(arguments.end(), {"--device", "cpu"});
    const Outcome outcome = run_with(arguments);
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_npy(result);
  }

  const TemporaryFolder folder;
  const cv::Mat image = photograph();
  const std::string file = folder.add_image("a.png", image);
  const std::string result = folder / "out/a.png.npy";
};

TEST_F(ExtractCommand, WritesNumPysHeader) {
  result_with({"--max-features", "7"});
  const std::string bytes = read_file(result);
  EXPECT_EQ(bytes.substr(0, 8), std::string("\x93NUMPY\x01\x00", 8));
  EXPECT_THAT(bytes.substr(10),
              testing::StartsWith("{'descr': [('x', '<f4'), ('y', '<f4'), ('size', '<f4'), "
                                  "('angle', '<f4'), ('response', '<f4'), ('octave', '<i4'), "
                                  "('descriptor', '|u1', (128,))], 'fortran_order': False, "
                                  "'shape': (7,), }"));
  EXPECT_EQ((bytes.size() - 7 * 152) % 64, 0);
}

TEST_F(ExtractCommand, PassesEveryOptionOn) {
  const Options options{4, 0.03F, 8, 1.4F, 200, Keep::largest, false, true, true};
  EXPECT_TRUE(
      same_bytes(result_with({"--layers=4", "--contrast-threshold=0.03", "--edge-threshold=8",
                              "--sigma=1.4", "--max-features=200", "--keep=largest",
                              "--no-doubling", "--upright", "--root-sift", "--threads=3"}),
                 extract(image, Device::cpu(), options)));
}

TEST_F(ExtractCommand, DetectsAlone) {
  EXPECT_TRUE(
      same_bytes(result_with({"--detect-only"}), {extract(image, Device::cpu()).keypoints, {}}));
}

TEST_F(ExtractCommand, ReadsAMaskOfAnyDepth) {
  cv::Mat1w mask(image.size(), 0);
  EXPECT_EQ(result_with({"--mask", folder.add_image("mask.png", mask)}).size(), 0);
  mask.colRange(0, 200) = 1;
  EXPECT_TRUE(
      same_bytes(result_with({"--mask", folder.add_image("mask.png", mask)}),
                 Extractor({}, Device::cpu()).extract(image_view(image), mask_view(mask != 0))));
}

TEST_F(ExtractCommand, DrawsTheKeypoints) {
  result_with({"--draw"});
  std::vector<cv::Mat> planes;
  cv::split(cv::imread(folder / "out/a.png.keypoints.png"), planes);
  ASSERT_EQ(planes.at(0).size(), image.size());
  EXPECT_GT(cv::countNonZero(planes[0] != planes[1]), 1'000);
}

TEST_F(ExtractCommand, NamesABadArgumentInOneLine) {
  const std::string small_mask = folder.add_image("small.png", cv::Mat1b(9, 9, 255));
  for (const auto& [argument, naming] : std::vector<std::pair<std::string, std::string>>{
           {"--layers=0", "layers"},
           {"--layers=many", "--layers"},
           {"--sigma=99", "sigma"},
           {"--max-features=-1", "features"},
           {"--keep=some", "--keep"},
           {"--white-level=0", "--white-level"},
           {"--threads=-2", "threads"},
           {"--device=tpu", "tpu"},
           {"--device=cuda:99", "cuda:99"},
           {"--mask=" + folder / "absent.png", "absent.png"},
           {"--mask=" + small_mask, "mask"},
           {"--unheard-of", "--unheard-of"}}) {
    EXPECT_TRUE(fails_in_one_line(run_with({argument}), {naming})) << argument;
    EXPECT_FALSE(fs::exists(result)) << argument;
  }
}

TEST_F(ExtractCommand, NamesAnOutputFolderThatIsAFile) {
  folder.add_file("out", "in the way");
  EXPECT_TRUE(fails_in_one_line(run_with({"--device=cpu"}), {folder / "out"}));
}

TEST_F(ExtractCommand, KeepsTheOldFileWhenAWriteFails) {
  const Features old = result_with({"--max-features=3"});
  const Outcome outcome =
      run_command({"sh", "-c", R"(ulimit -f 8; exec "$@")", "sh", built_program(), "extract", file,
                   "-o", folder / "out", "--device=cpu"});
  EXPECT_TRUE(fails_in_one_line(outcome, {result, "too large"}));
  EXPECT_TRUE(same_bytes(read_npy(result), old));
  for (const auto& entry : fs::directory_iterator(folder / "out")) {
    EXPECT_NE(entry.path().extension(), ".partial");
  }
}

using ProgramOnGpu = OnGpu;

// Told to ignore machine code and to compile no PTX, the driver finds no code for the card.
TEST_F(ProgramOnGpu, NamesTheArchitectureThatTheBuildLacks) {
  const int capability = device_info(device()).compute_capability;
  const ScopedVariable no_machine_code("CUDA_FORCE_PTX_JIT", "1");
  const ScopedVariable no_compiler("CUDA_DISABLE_PTX_JIT", "1");
  const ScopedVariable no_cache("CUDA_CACHE_DISABLE", "1");
  const TemporaryFolder folder;
  EXPECT_TRUE(fails_in_one_line(
      run_program({"extract", folder.add_image("a.png", photograph()), "-o", folder / "out"}),
      {"architecture " + std::to_string(capability), "built for"}));
}

TEST_F(ProgramOnGpu, TheStreamExampleFindsTheFeatures) {
  const TemporaryFolder folder;
  const Outcome outcome = run_command(
      {built_program("example_stream_pipeline"), folder.add_image("a.png", photograph())});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(outcome.out, std::to_string(extract(photograph(), device()).size()) + " features\n");
}

}  // namespace
}  // namespace cudasift::test
