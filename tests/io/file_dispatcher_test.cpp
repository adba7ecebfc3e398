#include <cudasift/feature_file.hpp>
#include <cudasift/file_dispatcher.hpp>

#include "reading.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "writers.hpp"

namespace cudasift::test {
namespace {

using FileDispatching = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(FileDispatching);

TEST_P(FileDispatching, TakesPathsBytesPagesAndPixels) {
  const ScratchFolder folder;
  const std::vector<cv::Mat> pages{scene(), scene(1, {80, 90}, 2)};
  const ImageFile stack = file_of(tiff({{pages[0]}, {pages[1]}}));
  std::vector<std::future<Features>> futures;
  {
    FileDispatcher dispatcher({}, {device()});
    futures.push_back(dispatcher.submit({folder.add("a.png", encoded(".png", pages[0]))}));
    futures.push_back(dispatcher.submit(image_view(pages[0])));
    futures.push_back(dispatcher.submit({stack, 1}));
    futures.push_back(dispatcher.submit({stack}));
    futures.push_back(dispatcher.submit({folder / "absent.jpg"}));
  }
  EXPECT_TRUE(same_bytes(futures[0].get(), extract(pages[0], device())));
  EXPECT_TRUE(same_bytes(futures[1].get(), extract(pages[0], device())));
  EXPECT_TRUE(same_bytes(futures[2].get(), extract(pages[1], device())));
  EXPECT_THAT([&] { futures[3].get(); }, throws_naming<FileError>("--page"));
  EXPECT_THAT([&] { futures[4].get(); }, throws_naming<FileError>("absent.jpg"));
}

TEST_P(FileDispatching, AMaskAddsToTheHoles) {
  const cv::Mat top(cv::Mat1b(scene().size(), 0));
  top.rowRange(0, 30) = 1;
  FileRequest request{file_of(encoded(".png", merged({scene(), scene(), scene(), right_half()})))};
  request.mask = mask_view(top);
  const Features features = FileDispatcher({}, {device()}).extract(request);
  EXPECT_GT(features.size(), 0);
  for (const Keypoint& keypoint : features.keypoints)
    EXPECT_TRUE(keypoint.x > 49 && keypoint.y < 30) << keypoint;
}

TEST(FeatureFilesOnCpu, WhatWasWrittenIsReadAndAnythingLessIsRefused) {
  const ScratchFolder folder;
  const Features features = extract(scene(), Device::cpu());
  for (const Features& expected : {Features{}, Features{features.keypoints, {}}, features}) {
    write_features(folder / "a.npy", expected, !expected.descriptors.empty());
    EXPECT_TRUE(same_bytes(read_features(folder / "a.npy"), expected));
  }
  const std::string whole = contents_of(folder / "a.npy");
  for (std::size_t size = 0; size < whole.size(); size += 7) {
    EXPECT_THAT([&] { read_features(folder.add("b.npy", whole.substr(0, size))); },
                throws_naming<FileError>("b.npy"));
  }
}

TEST(FeatureFilesOnCpu, AReleasedFileIsReadWhole) {
  if (!has_data_folder()) GTEST_SKIP() << "needs CUDASIFT_DATA";
  const ScratchFolder folder;
  int files = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(data_file("released"))) {
    if (entry.path().extension() != ".npy") continue;
    write_features(folder / "again.npy", read_features(entry.path()));
    EXPECT_TRUE(contents_of(folder / "again.npy") == contents_of(entry.path()));
    ++files;
  }
  EXPECT_GT(files, 0);
}

}  // namespace
}  // namespace cudasift::test
