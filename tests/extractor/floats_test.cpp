// Descriptors as floats hold the values of the bytes, from every call that takes a view.

#include <algorithm>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

constexpr float kUnwritten = -1;

// A result whose descriptors are floats.
class FloatFeatures {
 public:
  FloatFeatures(std::size_t capacity, Device device)
      : rows_(static_cast<int>(capacity), device),
        floats_(capacity * sizeof(FloatDescriptor), device) {
    floats_.write(std::vector<float>(capacity * kDescriptorBytes, kUnwritten).data(),
                  floats_.size());
    // `download` reads the bytes too, even where only floats were written.
    rows_.upload({std::vector<Keypoint>(capacity), std::vector<Descriptor>(capacity)});
    rows_.upload({});
  }

  DeviceFeatures& rows() { return rows_; }
  FeaturesView view(bool with_bytes = false) const {
    FeaturesView view = rows_;
    if (!with_bytes) view.descriptors = nullptr;
    view.float_descriptors = floats_.as<FloatDescriptor>();
    return view;
  }

  testing::AssertionResult holds(const Features& expected, float padding = kUnwritten) const {
    std::vector<float> wanted;
    for (const Descriptor& row : expected.descriptors)
      wanted.insert(wanted.end(), row.begin(), row.end());
    wanted.resize(floats_.size() / sizeof(float), padding);
    std::vector<float> actual(wanted.size());
    floats_.read(actual.data(), floats_.size());
    if (actual != wanted) return testing::AssertionFailure() << "the floats differ";
    return same_bytes({rows_.download().keypoints, {}}, {expected.keypoints, {}});
  }

 private:
  DeviceFeatures rows_;
  Buffer floats_;
};

using Floats = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Floats);

TEST_P(Floats, AreEnqueuedBesideTheBytesOrInTheirPlace) {
  const cv::Mat image = photograph();
  Extractor extractor({}, device());
  const Features expected = extractor.extract(image_view(image));
  extractor.reserve_batch({{image.cols, image.rows}, {image.cols, image.rows}});

  FloatFeatures both(expected.size() + 9, device());
  const FloatFeatures padded(expected.size() + 9, device());
  FeaturesView padded_view = padded.view();
  padded_view.zero_padded = true;
  extractor.extract_batch_async(
      {{image_view(image), {}, both.view(true)}, {image_view(image), {}, padded_view}});
  EXPECT_TRUE(both.holds(expected));
  EXPECT_TRUE(same_bytes(both.rows().download(), expected));
  EXPECT_TRUE(padded.holds(expected, 0));
}

TEST_P(Floats, ComeFromTheWaitingCallsWithAndWithoutStripes) {
  const cv::Mat tall = blurred_noise({96, 3'000}, 1, 3);
  const Features expected = extract(tall, device());
  const std::size_t whole = Extractor({}, device()).workspace_bytes(tall.cols, tall.rows);
  for (const std::size_t limit : {std::size_t{0}, whole / 2}) {
    Extractor extractor(options_with(&Options::memory_limit, limit), device());
    const FloatFeatures extracted(expected.size() + 9, device());
    extractor.extract_into(image_view(tall), {}, [&](int /*count*/) { return extracted.view(); });
    EXPECT_TRUE(extracted.holds(expected)) << limit;

    FloatFeatures described(expected.size() + 9, device());
    described.rows().upload({expected.keypoints, {}});
    extractor.describe_into(image_view(tall), described.view());
    EXPECT_TRUE(described.holds(expected)) << limit;
  }
}

// A GPU describes its first 32,768 before the caller has allocated, and the others afterwards.
TEST_P(Floats, SlowManyComeFromOneWaitingCall) {
  const cv::Mat dense = blurred_noise({1'200, 1'000});
  Extractor extractor({}, device());
  const Features expected = extractor.extract(image_view(dense));
  ASSERT_GT(expected.size(), 33'000U);
  FloatFeatures output(expected.size(), device());
  extractor.extract_into(image_view(dense), {}, [&](int /*count*/) { return output.view(true); });
  EXPECT_TRUE(output.holds(expected));
  EXPECT_TRUE(same_bytes(output.rows().download(), expected));
}

TEST_P(Floats, MustBeAligned) {
  const cv::Mat image = photograph();
  Extractor extractor({}, device());
  extractor.reserve(image.cols, image.rows);
  const FloatFeatures output(10, device());
  FeaturesView view = output.view();
  view.float_descriptors = reinterpret_cast<FloatDescriptor*>(view.float_descriptors->data() + 1);
  EXPECT_THAT([&] { extractor.extract_async(image_view(image), view); },
              throws_naming("float_descriptors", "aligned"));
}

}  // namespace
}  // namespace cudasift::test
