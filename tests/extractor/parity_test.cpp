// Parity with OpenCV on every photograph.

#include <iostream>
#include <map>

#include "bench/opencv_sift.hpp"
#include "bench/parity.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"
#include "support/selection.hpp"

namespace cudasift::test {
namespace {

struct Reference {
  std::string file;
  cv::Mat image;
  Features features;
};

// OpenCV takes most of these tests' time, so it runs once for both devices.
const std::vector<Reference>& references(const std::string& name, const Options& options) {
  static std::map<std::string, std::vector<Reference>> cache;
  if (cache.count(name) != 0) return cache[name];

  const auto files = photograph_files();
  std::vector<Reference> results(files.size());
  const auto compute = [&](Reference& result) {
    result.features = demo::opencv_extract(result.image, options);
  };
  // Small images run side by side. Large ones take gigabytes each, and run one at a time.
  const auto is_small = [](const Reference& result) { return result.image.total() < 3'000'000; };
  cv::parallel_for_(cv::Range(0, static_cast<int>(files.size())), [&](const cv::Range& range) {
    for (int i = range.start; i < range.end; ++i) {
      results[i] = {files[i], read_grey(files[i]), {}};
      if (is_small(results[i])) compute(results[i]);
    }
  });
  for (Reference& result : results) {
    if (!is_small(result)) compute(result);
  }
  return cache[name] = std::move(results);
}

class Parity : public OnEachDevice {
 protected:
  static void expect_on_every_photograph(const std::string& name, const Options& options) {
    Extractor extractor(options, device());
    demo::Parity worst;
    ASSERT_FALSE(references(name, options).empty());
    for (const Reference& reference : references(name, options)) {
      const demo::Parity parity =
          demo::measure_parity(extractor.extract(image_view(reference.image)), reference.features);
      EXPECT_TRUE(parity.holds()) << reference.file << ": " << parity;
      worst = {std::min(worst.paired, parity.paired), std::min(worst.alike, parity.alike)};
    }
    std::cout << "Worst parity on " << GetParam() << ", " << name << ": " << worst << '\n';
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Parity);

TEST_P(Parity, SlowWithDefaultOptions) { expect_on_every_photograph("defaults", {}); }

TEST_P(Parity, SlowWithTwoLayers) {
  expect_on_every_photograph("2 layers", options_with(&Options::layers, 2));
}

TEST_P(Parity, SlowWithFiveLayers) {
  expect_on_every_photograph("5 layers", options_with(&Options::layers, 5));
}

TEST_P(Parity, SlowWithLessBlur) {
  expect_on_every_photograph("sigma 1.2", options_with(&Options::sigma, 1.2F));
}

TEST_P(Parity, SlowWithMoreBlur) {
  expect_on_every_photograph("sigma 2.0", options_with(&Options::sigma, 2.0F));
}

TEST_P(Parity, SlowWithLowContrast) {
  expect_on_every_photograph("contrast 0.02", options_with(&Options::contrast_threshold, 0.02F));
}

TEST_P(Parity, ExtendsToTheOctaveAndLayer) {
  const auto in_level = [](const Features& features, int level) {
    return filtered(features, [&](const Keypoint& k) { return (k.octave & 0xFFFF) == level; });
  };
  const Features ours = extract(photograph(), device());
  const Features theirs = demo::opencv_extract(photograph());
  EXPECT_TRUE(has_parity(ours, theirs));
  for (const int level : {0x1FF, 0x3FF, 0x100, 0x201}) {
    const auto expected = static_cast<double>(in_level(theirs, level).size());
    EXPECT_NEAR(in_level(ours, level).size(), expected, 0.005 * expected + 1) << level;
  }
}

// In such small images, most fits need pixels from beyond an edge.
TEST_P(Parity, HoldsAtTheEdgesOfEvenAndOddSizes) {
  Extractor extractor({}, device());
  Features ours;
  Features theirs;
  const auto set_beside = [](Features& all, Features more, int place) {
    for (Keypoint& keypoint : more.keypoints) keypoint.x += 50.F * static_cast<float>(place);
    all.keypoints.insert(all.keypoints.end(), more.keypoints.begin(), more.keypoints.end());
    all.descriptors.insert(all.descriptors.end(), more.descriptors.begin(), more.descriptors.end());
  };
  for (int seed = 0; seed < 120; ++seed) {
    const cv::Mat image = blurred_noise({25 + seed % 16, 23 + seed % 15}, seed, 1 + seed % 3 * 0.7);
    set_beside(ours, extractor.extract(image_view(image)), seed);
    set_beside(theirs, demo::opencv_extract(image), seed);
  }
  ASSERT_GT(theirs.size(), 1'000U);
  EXPECT_TRUE(has_parity(ours, theirs));
}

// The measure judges everything else, so it must be seen to fail.
class ParityMeasure : public testing::Test {
 protected:
  const Features reference{{{10, 20, 4, 0.2F, 0.1F}, {30, 20, 4, 90, 0.1F}}, {{}, {}}};
  Features ours = reference;
};

TEST_F(ParityMeasure, ToleratesSmallDifferencesAndAnyOrder) {
  ours.keypoints = {reference.keypoints[1], {10.03F, 20.03F, 4.03F, 359.5F, 0.1009F}};
  ours.descriptors[0].fill(2);
  EXPECT_TRUE(has_parity(ours, reference));
}

TEST_F(ParityMeasure, NoticesEachFieldBeyondItsTolerance) {
  for (const auto& [field, step] : {std::pair{&Keypoint::x, 0.06F},
                                    {&Keypoint::y, 0.06F},
                                    {&Keypoint::size, 0.05F},
                                    {&Keypoint::angle, 1.1F},
                                    {&Keypoint::response, 0.0011F},
                                    {&Keypoint::size, NAN}}) {
    ours = reference;
    ours.keypoints[0].*field += step;
    EXPECT_EQ(demo::measure_parity(ours, reference).paired, 0.5) << step;
  }
}

TEST_F(ParityMeasure, NoticesOneDescriptorByte) {
  ours.descriptors[1][127] = 3;
  EXPECT_EQ(demo::measure_parity(ours, reference).alike, 0.5);
}

TEST_F(ParityMeasure, PairsOneToOne) {
  ours.keypoints[1] = ours.keypoints[0];
  EXPECT_EQ(demo::measure_parity(ours, reference).paired, 0.5);
  EXPECT_FALSE(has_parity({}, reference));
  EXPECT_FALSE(has_parity(reference, {}));
}

}  // namespace
}  // namespace cudasift::test
