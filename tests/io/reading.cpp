#include "reading.hpp"

#include <cstdlib>
#include <fstream>
#include <map>

#include <opencv2/imgcodecs.hpp>
#include <opencv2/imgproc.hpp>

namespace cudasift::test {

namespace fs = std::filesystem;

cv::Mat scene(int channels, cv::Size size, int seed) {
  cv::Mat noise(size, CV_32FC(channels));
  cv::RNG(seed).fill(noise.reshape(1), cv::RNG::UNIFORM, 0, 1);
  cv::GaussianBlur(noise, noise, {}, 2);
  cv::normalize(noise, noise, 0, 255, cv::NORM_MINMAX, CV_8U);
  return noise;
}

cv::Mat scaled(const cv::Mat& image, int depth, double gain, double offset) {
  cv::Mat result;
  image.convertTo(result, depth, gain, offset);
  return result;
}

cv::Mat merged(const std::vector<cv::Mat>& channels) {
  cv::Mat result;
  cv::merge(channels, result);
  return result;
}

cv::Mat right_half() {
  cv::Mat1b mask(scene().size(), 255);
  mask.colRange(0, 48) = 0;
  return mask;
}

ImageFile file_of(const std::string& bytes, const std::string& name) {
  return {{bytes.begin(), bytes.end()}, name};
}

cv::Mat pixels_of(const Image& image) {
  const std::map<Depth, int> types{{Depth::u8, CV_8U},   {Depth::u16, CV_16U},
                                   {Depth::i16, CV_16S}, {Depth::u32, CV_32S},
                                   {Depth::i32, CV_32S}, {Depth::f32, CV_32F}};
  const ImageView view = image.view();
  return cv::Mat(view.height, view.width, types.at(view.depth), const_cast<void*>(view.data))
      .clone();
}

cv::Mat mask_of(const Image& image) {
  const MaskView view = image.mask_view();
  if (view.data == nullptr) return {};
  return cv::Mat(view.height, view.width, CV_8U, const_cast<std::uint8_t*>(view.data)) != 0;
}

cv::Mat read(const std::string& bytes) { return pixels_of(file_of(bytes).decode()); }

cv::Mat read_with_opencv(const std::string& bytes) {
  return cv::imread(ScratchFolder().add("sample", bytes),
                    cv::IMREAD_GRAYSCALE | cv::IMREAD_ANYDEPTH);
}

testing::AssertionResult same(const cv::Mat& actual, const cv::Mat& expected, double tolerance,
                              const cv::Mat& where) {
  if (expected.empty() || actual.size() != expected.size() || actual.type() != expected.type()) {
    return testing::AssertionFailure() << actual.size() << " of type " << actual.type() << ", not "
                                       << expected.size() << " of type " << expected.type();
  }
  const double difference = cv::norm(actual, expected, cv::NORM_INF, where);
  return testing::AssertionResult(difference <= tolerance && cv::checkRange(actual))
         << "they differ by " << difference;
}

std::string refusal(const std::string& bytes, const std::string& name) {
  try {
    file_of(bytes, name).decode();
    return "read";
  } catch (const FileError& error) {
    EXPECT_THAT(error.what(), testing::StartsWith(name + ": "));
    return error.what();
  }
}

ScratchFolder::ScratchFolder() {
  std::string name = fs::temp_directory_path() / "cudasift-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) throw FileError(name);
  path_ = name;
}

fs::path ScratchFolder::add(const std::string& name, const std::string& bytes) const {
  std::ofstream(path_ / name, std::ios::binary) << bytes;
  return path_ / name;
}

std::string contents_of(const fs::path& file) {
  std::ostringstream bytes;
  bytes << std::ifstream(file, std::ios::binary).rdbuf();
  return bytes.str();
}

}  // namespace cudasift::test
