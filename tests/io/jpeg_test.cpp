#include <cstdio>

#include <jpeglib.h>

#include "reading.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

using testing::HasSubstr;

const std::string kEndMarker = "\xFF\xD9";

void with_restarts(j_compress_ptr writer) { writer->restart_interval = 4; }
void arithmetic(j_compress_ptr writer) { writer->arith_code = TRUE; }

void one_scan_a_component(j_compress_ptr writer) {
  static const jpeg_scan_info kScans[] = {
      {1, {0}, 0, 63, 0, 0}, {1, {1}, 0, 63, 0, 0}, {1, {2}, 0, 63, 0, 0}};
  writer->scan_info = kScans;
  writer->num_scans = 3;
}

std::vector<std::string> huffman_files() {
  return {jpeg(scene()),
          jpeg(scene(3)),
          jpeg(scene(4)),
          jpeg(scene(4), [](j_compress_ptr writer) { jpeg_set_colorspace(writer, JCS_YCCK); }),
          jpeg(scene(3), [](j_compress_ptr writer) { jpeg_set_colorspace(writer, JCS_RGB); }),
          jpeg(scene(3), [](j_compress_ptr writer) { writer->comp_info[0].h_samp_factor = 4; }),
          jpeg(scene(3), with_restarts),
          jpeg(scene(3), jpeg_simple_progression),
          jpeg(scene(3), one_scan_a_component)};
}

TEST(Jpeg, EveryCodingKeepsItsPixels) {
  std::vector<std::string> files = huffman_files();
  files.push_back(jpeg(scene(3), arithmetic));
  for (const std::string& bytes : files) EXPECT_TRUE(same(read(bytes), read_with_opencv(bytes)));
}

TEST(Jpeg, AllTheDataNeedsNoEndMarker) {
  for (const std::string& bytes : huffman_files()) {
    for (const std::string& ending : {std::string(), std::string(500, '\0'), std::string("notes"),
                                      jpeg(scene()), kEndMarker + "a trailer"}) {
      EXPECT_TRUE(same(read(bytes.substr(0, bytes.size() - 2) + ending), read(bytes)));
    }
  }
}

TEST(Jpeg, MissingDataIsAnErrorWithOrWithoutAnEndMarker) {
  for (const std::string& bytes : huffman_files()) {
    for (std::size_t size = 3; size < bytes.size() - 4; size += 37) {
      EXPECT_THAT(refusal(bytes.substr(0, size)), HasSubstr("truncated")) << size;
      EXPECT_NE(refusal(bytes.substr(0, size) + kEndMarker), "read") << size;
    }
  }
  const std::string bytes = jpeg(scene(), arithmetic);
  EXPECT_THAT(refusal(bytes.substr(0, bytes.size() / 2)), HasSubstr("truncated"));
}

TEST(Jpeg, ZerosInPlaceOfTheDataAreAnError) {
  for (const std::string& bytes : huffman_files()) {
    EXPECT_THAT(refusal(bytes.substr(0, bytes.size() / 2) + std::string(100000, '\0')),
                testing::ContainsRegex("truncated|damaged"));
  }
  const cv::Mat flat(400, 400, CV_8U, 128);  // Its data is nothing but zeros.
  EXPECT_TRUE(
      same(read(jpeg(flat, [](j_compress_ptr writer) { writer->optimize_coding = TRUE; })), flat));
}

TEST(Jpeg, AFrameOfMotionJpegNeedsNoHuffmanTables) {
  std::string bytes = jpeg(scene(3));
  const std::size_t tables = bytes.find("\xFF\xC4");
  bytes.erase(tables, bytes.find("\xFF\xDA") - tables);
  EXPECT_TRUE(same(read(bytes), read(jpeg(scene(3)))));
}

TEST(Jpeg, AMissingScanOrIntervalIsAnError) {
  for (const auto scans : {jpeg_simple_progression, one_scan_a_component}) {
    const std::string bytes = jpeg(scene(3), scans);
    EXPECT_THAT(refusal(bytes.substr(0, bytes.rfind("\xFF\xDA")) + kEndMarker),
                HasSubstr("truncated"));
  }
  std::string bytes = jpeg(scene(3), with_restarts);
  const std::size_t start = bytes.find("\xFF\xD1");
  EXPECT_THAT(refusal(bytes.erase(start, bytes.find("\xFF\xD2") - start)), HasSubstr("damaged"));
}

}  // namespace
}  // namespace cudasift::test
