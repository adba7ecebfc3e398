// The image files that users bring, good and bad.

#include <opencv2/features2d.hpp>
#include <opencv2/imgcodecs.hpp>

#include "support/assertions.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

std::string encoded(const char* extension, const cv::Mat& image,
                    const std::vector<int>& parameters = {}) {
  std::vector<std::uint8_t> bytes;
  cv::imencode(extension, image, bytes, parameters);
  return {bytes.begin(), bytes.end()};
}

// Adds an EXIF segment: a big-endian TIFF directory that holds the orientation, then `rest`.
std::string with_exif(std::string jpeg, char orientation, const std::string& rest = "") {
  const std::string body = "Exif\0\0MM\0\x2A\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
                           orientation + "\0\0\0\0\0\0"s + rest;
  const std::size_t length = body.size() + 2;
  return jpeg.insert(
      2, "\xFF\xE1"s + static_cast<char>(length >> 8) + static_cast<char>(length) + body);
}

// Most of b's features have a mutual match in a, at the same place.
testing::AssertionResult show_the_same_scene(Features a, Features b) {
  const auto rows = [](Features& features) {
    return cv::Mat(static_cast<int>(features.size()), kDescriptorBytes, CV_8U,
                   features.descriptors.data());
  };
  std::vector<cv::DMatch> matches;
  cv::BFMatcher(cv::NORM_L2, true).match(rows(a), rows(b), matches);
  const std::size_t in_place = std::count_if(matches.begin(), matches.end(), [&](cv::DMatch match) {
    const Keypoint& p = a.keypoints[match.queryIdx];
    const Keypoint& q = b.keypoints[match.trainIdx];
    return std::hypot(p.x - q.x, p.y - q.y) < 0.5;
  });
  return testing::AssertionResult(in_place > b.size() / 2)
         << in_place << " of " << b.size() << " features match in place";
}

class Files : public testing::Test {
 protected:
  Outcome run_on(std::vector<std::string> arguments) const {
    arguments.insert(arguments.begin(), {"extract", "--device=cpu", "-o", folder / "out"});
    return run_program(arguments);
  }

  Features result_of(const fs::path& name) const {
    return read_npy(folder / ("out/" + name.string() + ".npy"));
  }

  void expect_the_scene(const std::vector<std::string>& files) const {
    const Outcome outcome = run_on(files);
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    const Features plain = extract(grey, Device::cpu());
    for (const std::string& file : files) {
      EXPECT_TRUE(show_the_same_scene(result_of(fs::path(file).filename()), plain)) << file;
    }
  }

  cv::Mat scaled(int depth, double white) const {
    cv::Mat result;
    grey.convertTo(result, depth, white / 255);
    return result;
  }

  const TemporaryFolder folder;
  const cv::Mat grey = photograph();
};

TEST_F(Files, CommonEncodingsGiveTheScene) {
  cv::Mat with_alpha;
  cv::merge(std::vector{colour_photograph(), cv::Mat(grey.size(), CV_8U, 200)}, with_alpha);
  expect_the_scene(
      {folder.add_image("alpha.png", with_alpha), folder.add_image("16.png", scaled(CV_16U, 65535)),
       folder.add_image("16.tiff", scaled(CV_16U, 65535)),
       folder.add_file("progressive.jpg", encoded(".jpg", grey, {cv::IMWRITE_JPEG_PROGRESSIVE, 1})),
       folder.add_file("restarts.jpg", encoded(".jpg", grey, {cv::IMWRITE_JPEG_RST_INTERVAL, 4})),
       folder.add_file("trailer.jpg", encoded(".jpg", grey) + "a camera's trailer")});
}

TEST_F(Files, EncodingsThatOpenCvCannotWriteGiveTheScene) {
  if (!has_data_folder()) GTEST_SKIP() << "needs CUDASIFT_DATA";
  std::vector<std::string> files;
  for (const char* name :
       {"baseline.jpg", "cmyk.jpg", "exif_orientation0.jpg", "exif_orientation6.jpg", "grey16.png",
        "grey16_lzw_le.tiff", "grey8.png", "grey_alpha.png", "interlaced.png", "palette.png",
        "progressive.jpg", "rgb16.png", "rgba.png"}) {
    files.push_back(data_file("formats") / name);
  }
  expect_the_scene(files);
}

TEST_F(Files, CoordinatesAreInThePictureAsShown) {
  cv::Mat stored;
  cv::rotate(grey, stored, cv::ROTATE_90_COUNTERCLOCKWISE);
  expect_the_scene({folder.add_file("turned.jpg", with_exif(encoded(".jpg", stored), 6)),
                    folder.add_file("invalid.jpg", with_exif(encoded(".jpg", grey), 0))});
}

TEST_F(Files, DeepPixelsNeedNoLevelsAndAreDrawnInTheirRange) {
  cv::Mat1w hot = scaled(CV_16U, 255) + 1800;
  hot(7, 7) = 65'535;
  expect_the_scene({folder.add_image("10.png", scaled(CV_16U, 1023)),
                    folder.add_image("12.png", scaled(CV_16U, 4095)),
                    folder.add_image("hot.tiff", hot),
                    folder.add_image("thermal.tiff", scaled(CV_16U, 1000) + 29'000),
                    folder.add_image("signed.tiff", scaled(CV_16S, 2000) - 1000),
                    folder.add_image("float.tiff", scaled(CV_32F, 0.01))});
  ASSERT_EQ(run_on({folder / "thermal.tiff", "--draw", "--max-features=1"}).status, 0);
  const cv::Mat drawn = cv::imread(folder / "out/thermal.tiff.keypoints.png", cv::IMREAD_GRAYSCALE);
  cv::Mat stretched;
  cv::normalize(grey, stretched, 0, 255, cv::NORM_MINMAX);
  EXPECT_LT(cv::norm(drawn, stretched, cv::NORM_L1) / grey.total(), 20);
}

TEST_F(Files, GivenLevelsHold) {
  const std::string file = folder.add_image("float.tiff", scaled(CV_32F, 2) + 5);
  ASSERT_EQ(run_on({file, "--white-level=7", "--black-level=5"}).status, 0);
  EXPECT_TRUE(has_parity(result_of("float.tiff"), extract(grey, Device::cpu())));
}

TEST_F(Files, ADeepWhiteLevelLeavesEightBitFilesAlone) {
  ASSERT_EQ(run_on({folder.add_image("a.png", grey), "--white-level=4095"}).status, 0);
  EXPECT_TRUE(same_bytes(result_of("a.png"), extract(grey, Device::cpu())));
}

TEST_F(Files, ABlackSixteenBitFileHasNoFeatures) {
  ASSERT_EQ(run_on({folder.add_image("black.png", scaled(CV_16U, 0))}).status, 0);
  EXPECT_EQ(result_of("black.png").size(), 0);
}

TEST_F(Files, ABadOneIsNamedAndTheOthersAreDone) {
  const auto half = [](const std::string& bytes) { return bytes.substr(0, bytes.size() / 2); };
  const std::string jpeg = encoded(".jpg", grey);
  const std::string thumbnail = encoded(".jpg", grey(cv::Rect(0, 0, 32, 32)));
  const std::string before = folder.add_image("before.png", grey);
  const std::string after = folder.add_image("after.png", grey);
  for (const auto& [file, cause] : std::vector<std::pair<std::string, std::string>>{
           {folder / "missing.png", "No such file"},
           {folder.add_file("nothing.png", ""), "empty"},
           {folder.add_file("notes.jpg", "Not a picture.\n"), "not an image"},
           {folder.add_file("half.jpg", half(jpeg)), "truncated"},
           {folder.add_file("header.jpg", jpeg.substr(0, 5)), "truncated"},
           {folder.add_file("thumbnail.jpg", half(with_exif(jpeg, 1, thumbnail))), "truncated"},
           {folder.add_file("half.png", half(encoded(".png", grey))), "truncated"},
           {folder.add_file("half.tiff", half(encoded(".tiff", grey))), "damaged"},
           {folder.add_file("half.bmp", half(encoded(".bmp", grey))), "damaged"}}) {
    fs::remove_all(folder / "out");
    EXPECT_TRUE(fails_in_one_line(run_on({before, file, after}), {file, cause}));
    EXPECT_THROW(result_of(fs::path(file).filename()), std::runtime_error) << file;
    EXPECT_GT(result_of("before.png").size(), 0);
    EXPECT_GT(result_of("after.png").size(), 0);
  }
}

TEST_F(Files, EachNameGetsAResultOfItsOwn) {
  const std::vector<std::string> names{"A.JPG",      "a.png",         "day1/b.png",
                                       "day2/b.png", "two words.png", "it's \"é\".png"};
  std::vector<std::string> files;
  for (const std::string& name : names) {
    files.push_back(folder.add_image(name, blurred_noise({64, 64}, 1 + files.size())));
  }
  const Outcome outcome = run_on(files);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  for (const std::string& name : names) {
    const cv::Mat pixels = cv::imread(folder / name, cv::IMREAD_GRAYSCALE);
    EXPECT_TRUE(same_bytes(result_of(name), extract(pixels, Device::cpu()))) << name;
  }
}

}  // namespace
}  // namespace cudasift::test
