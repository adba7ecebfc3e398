// A JPEG gives the same features, or the same error, whoever decodes it.

#include <cstdio>

#include <jpeglib.h>

#include <cudasift/file_dispatcher.hpp>

#include "io/jpeg_scan.hpp"
#include "reading.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "writers.hpp"

#ifdef CUDASIFT_HAS_NVJPEG
#include "io/cuda/batch_decoder.hpp"
#endif

namespace cudasift::test {
namespace {

struct Coding {
  int channels;
  cv::Size luma_samples;
  int quality = 90;
  int restart_interval = 0;
  bool optimised = false;
};

std::string coded(const Coding& coding, cv::Size size, int seed = 1) {
  return jpeg(scene(coding.channels, size, seed), [&](j_compress_ptr writer) {
    jpeg_set_quality(writer, coding.quality, TRUE);
    writer->comp_info[0].h_samp_factor = coding.luma_samples.width;
    writer->comp_info[0].v_samp_factor = coding.luma_samples.height;
    writer->restart_interval = coding.restart_interval;
    writer->optimize_coding = coding.optimised;
  });
}

std::vector<std::string> plain_files(const std::vector<cv::Size>& sizes) {
  std::vector<std::string> files;
  for (const cv::Size size : sizes) {
    for (const auto& [channels, samples] :
         {std::pair(1, cv::Size(1, 1)), {3, {1, 1}}, {3, {2, 1}}, {3, {1, 2}}, {3, {2, 2}}}) {
      files.push_back(coded({channels, samples}, size));
      files.push_back(coded({channels, samples, 100, 7, true}, size));
      files.push_back(coded({channels, samples, 30, 1}, size));
    }
  }
  return files;
}

std::vector<std::string> files_for_the_cpu() {
  const std::string plain = coded({3, {2, 2}}, {101, 67});
  return {coded({1, {2, 2}}, {101, 67}),
          coded({3, {4, 1}}, {101, 67}),
          coded({3, {3, 1}}, {101, 67}),
          jpeg(scene(4)),
          jpeg(scene(3), jpeg_simple_progression),
          jpeg(scene(3), [](j_compress_ptr writer) { writer->arith_code = TRUE; }),
          jpeg(scene(3), [](j_compress_ptr writer) { jpeg_set_colorspace(writer, JCS_RGB); }),
          jpeg(scene(),
               [](j_compress_ptr writer) {
                 writer->err->emit_message = [](j_common_ptr, int) {};
                 jpeg_set_quality(writer, 5, FALSE);
               }),
          plain.substr(0, plain.size() - 2)};
}

// Each is cut short before its end marker, lacks a piece, has zeros in one, or has a bit flipped,
// in its header too.
std::vector<std::string> damaged_files(int copies) {
  cv::RNG random(1);
  std::vector<std::string> files;
  for (const std::string& whole : plain_files({{203, 131}})) {
    for (int copy = 0; copy < copies; ++copy) {
      std::string& bytes = files.emplace_back(whole);
      const std::size_t at = 3 + random(copy % 5 == 4 ? 620 : bytes.size() - 5);
      const std::size_t length =
          std::min<std::size_t>(1 + random(1 << random(9)), bytes.size() - 2 - at);
      if (copy % 5 == 0) bytes.erase(bytes.size() - 2 - length, length);
      if (copy % 5 == 1) bytes.erase(at, length);
      if (copy % 5 == 2) bytes.replace(at, length, length, 0);
      if (copy % 5 >= 3) bytes[at] ^= 1 << random(8);
    }
  }
  return files;
}

bool is_sound(const std::string& bytes) {
  const std::optional<io::Scan> scan = io::read_scan({bytes.begin(), bytes.end()});
  if (!scan) return false;
  const io::ScanWalker walker(scan->format, scan->interval_ends.data(), scan->data.data());
  return walker.walk({}, walker.bits()).is_sound;
}

TEST(JpegScanOnCpu, EveryPlainFileIsSoundAndNoOtherIs) {
  for (const std::string& bytes : plain_files({{1, 1}, {17, 9}, {101, 67}})) {
    EXPECT_TRUE(is_sound(bytes));
    EXPECT_TRUE(is_sound(bytes + "a trailer"));
  }
  for (const std::string& bytes : files_for_the_cpu()) EXPECT_FALSE(is_sound(bytes));
}

TEST(JpegScanOnCpu, NoFileThatLibjpegRefusesIsSound) {
  int refused = 0;
  for (const std::string& bytes : damaged_files(100)) {
    if (refusal(bytes) == "read") continue;
    ++refused;
    EXPECT_FALSE(is_sound(bytes)) << refusal(bytes);
  }
  EXPECT_GT(refused, 500);
}

#ifdef CUDASIFT_HAS_NVJPEG
using JpegKernelsOnGpu = OnGpu;

TEST_F(JpegKernelsOnGpu, TheCheckAgreesWithOneWalkAndIsFreeOfRaces) {
  std::vector<std::string> files = damaged_files(5);
  for (const int restart_interval : {0, 5}) {
    std::string large = coded({3, {2, 2}, 100, restart_interval}, {500, 400});
    files.push_back(large);
    files.push_back(large.erase(large.size() / 2, 200));
  }
  const Buffer pinned(sizeof(io::DeviceScan), device(), Memory::pinned);
  for (const std::string& bytes : files) {
    const std::optional<io::Scan> scan = io::read_scan({bytes.begin(), bytes.end()});
    if (!scan) continue;
    Buffer memory(io::JpegArrays(*scan, 1, nullptr).bytes, device());
    const io::JpegArrays arrays(*scan, 1, memory.data());
    arrays.upload(*scan, memory, nullptr);
    io::DeviceScan& checked = *pinned.as<io::DeviceScan>() = arrays.scan;
    ASSERT_EQ(io::check_scans(&checked, 1, nullptr), cudaSuccess);
    ASSERT_EQ(cudaDeviceSynchronize(), cudaSuccess);
    EXPECT_EQ(checked.is_sound, is_sound(bytes)) << &bytes - files.data();
  }
}

TEST_F(JpegKernelsOnGpu, TurningGivesThePictureAsShown) {
  for (int orientation = 2; orientation <= 8; ++orientation) {
    const ImageFile file =
        file_of(with_exif(jpeg(scene()), {{{TIFFTAG_ORIENTATION, orientation}}}));
    const cv::Mat expected = pixels_of(file.decode());
    Buffer stored(expected.total(), device());
    const Buffer shown(expected.total(), device());
    stored.write(file.decode({}, Turn::as_stored).view().data, stored.size());
    ASSERT_EQ(io::turn(stored.as<std::uint8_t>(), scene().cols, scene().rows, orientation,
                       shown.as<std::uint8_t>(), nullptr),
              cudaSuccess);
    const cv::Mat actual(expected.size(), CV_8U);
    shown.read(actual.data, shown.size());
    EXPECT_TRUE(same(actual, expected)) << orientation;
  }
}
#endif

class CardDecodingOnGpu : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    if (IsSkipped() || HasFailure()) return;
    static const std::optional<std::string> reason = why_cpu_decodes_jpeg(device());
    if (reason) GTEST_SKIP() << "the CPU decodes JPEG: " << *reason;
  }

  // Returns how many the card decoded. With no threshold, a single wrong pixel changes the
  // features.
  static std::size_t expect_the_same(const std::vector<std::string>& files,
                                     const std::function<void(FileRequest&)>& adjust = {}) {
    Options options;
    options.contrast_threshold = 0;
    FileDispatcher on_card(options, {device()}, {2}, {0, JpegDecoder::card});
    FileDispatcher on_cpu(options, {device()}, {2}, {0, JpegDecoder::cpu});
    const ScratchFolder folder;
    std::vector<std::array<std::future<Features>, 2>> results;
    for (const std::string& bytes : files) {
      FileRequest request{folder.add(std::to_string(results.size()), bytes)};
      if (adjust) adjust(request);
      results.push_back({on_card.submit(request), on_cpu.submit(request)});
    }
    for (std::size_t index = 0; index < files.size(); ++index) {
      auto& [from_card, from_cpu] = results[index];
      try {
        const Features expected = from_cpu.get();
        EXPECT_NO_THROW(EXPECT_TRUE(same_bytes(from_card.get(), expected)) << index) << index;
      } catch (const Error& error) {
        EXPECT_THAT([&] { results[index][0].get(); }, throws_naming<Error>(error.what())) << index;
      }
    }
    EXPECT_EQ(on_cpu.decoded_on_cards(), 0);
    return on_card.decoded_on_cards();
  }
};

TEST_F(CardDecodingOnGpu, SlowEverySubsamplingAndOddSizes) {
  const std::vector<std::string> files =
      plain_files({{17, 9}, {65, 33}, {333, 217}, {1001, 15}, {31, 999}, {1283, 961}});
  EXPECT_EQ(expect_the_same(files), files.size());
  EXPECT_EQ(expect_the_same(files_for_the_cpu()), 0);
}

TEST_F(CardDecodingOnGpu, EveryOrientationWithAMaskAndLevels) {
  std::vector<std::string> files;
  for (int orientation = 1; orientation <= 8; ++orientation) {
    files.push_back(with_exif(coded({3, {2, 2}, 90, orientation % 2}, {101, 67}),
                              {{{TIFFTAG_ORIENTATION, orientation}}}));
  }
  const cv::Mat wide = right_half();
  const cv::Mat tall = wide.t();
  const auto mask_and_brighten = [&](FileRequest& request) {
    const int orientation =
        ImageFile(std::get<std::filesystem::path>(request.file)).metadata().orientation;
    const cv::Mat& mask = orientation < 5 ? wide : tall;
    request.mask = {mask.data, mask.cols, mask.rows};
    request.white_level = orientation % 2 == 0 ? 200 : 4095;
  };
  EXPECT_EQ(expect_the_same(files, mask_and_brighten), files.size());
}

TEST_F(CardDecodingOnGpu, SlowDamagedFiles) {
  const std::vector<std::string> files = damaged_files(200);
  const std::size_t sound = std::count_if(files.begin(), files.end(), is_sound);
  EXPECT_THAT(expect_the_same(files),
              testing::AllOf(testing::Le(sound), testing::Gt(sound * 9 / 10)));
}

}  // namespace
}  // namespace cudasift::test
