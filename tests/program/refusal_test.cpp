// Input past a limit is refused before it costs memory.

#include <zlib.h>

#include <opencv2/imgcodecs.hpp>

#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

// A small file whose header is changed to claim `side` x `side` pixels.
std::string claiming(const std::string& extension, std::uint32_t side) {
  std::vector<std::uint8_t> bytes;
  cv::imencode(extension, cv::Mat1b(16, 16, 99), bytes);
  std::string file(bytes.begin(), bytes.end());
  const auto put = [&](std::size_t at, int size, bool big_endian, std::uint32_t value) {
    for (int i = 0; i < size; ++i) file.at(at + (big_endian ? size - 1 - i : i)) = value >> 8 * i;
  };
  if (extension == ".pgm") return file.replace(3, 5, cv::format("%u %u", side, side));
  if (extension == ".bmp") {
    for (const std::size_t at : {18, 22}) put(at, 4, false, side);
  } else if (extension == ".jpg") {
    for (const std::size_t at : {5, 7}) put(file.find("\xFF\xC0") + at, 2, true, side);
  } else {
    for (const std::size_t at : {16, 20}) put(at, 4, true, side);
    put(29, 4, true, crc32(0, reinterpret_cast<const Bytef*>(&file[12]), 17));
  }
  return file;
}

// Named Slow, as AddressSanitizer's own memory is beyond the cap.
class Refusal : public testing::Test {
 protected:
  Outcome run_in_one_gibibyte(const std::string& file, const std::string& option) const {
    return run_command({"prlimit", "--data=1073741824", built_program(), "extract", file, "-o",
                        folder / "out", "--device=cpu", "--threads=2", option});
  }

  const TemporaryFolder folder;
};

TEST_F(Refusal, SlowHeadersThatClaimTooManyPixels) {
  for (const auto& [extension, side] : std::vector<std::pair<std::string, int>>{
           {".png", 100'000}, {".bmp", 100'000}, {".pgm", 100'000}, {".jpg", 65'000}}) {
    const std::string file = folder.add_file("huge" + extension, claiming(extension, side));
    EXPECT_TRUE(fails_in_one_line(run_in_one_gibibyte(file, "--upright"),
                                  {file, "too large", "1073741824"}));
  }
}

TEST_F(Refusal, SlowOptionsFarOutOfRange) {
  const std::string file = folder.add_image("a.png", photograph());
  for (const auto& [option, naming] : std::vector<std::pair<std::string, std::string>>{
           {"--layers=2000000000", "layers"},
           {"--sigma=1e30", "sigma"},
           {"--sigma=nan", "sigma"},
           {"--contrast-threshold=-inf", "contrast"},
           {"--max-features=99999999999", "max-features"}}) {
    EXPECT_TRUE(fails_in_one_line(run_in_one_gibibyte(file, option), {naming})) << option;
  }
  EXPECT_EQ(run_in_one_gibibyte(file, "--max-features=2000000000").status, 0);
}

}  // namespace
}  // namespace cudasift::test
