// Bad input gets a typed error that names it, and does no harm.

#include <cmath>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

namespace cudasift::test {
namespace {

template <class View, class Member, class Value>
View with(View view, Member View::* member, Value value) {
  view.*member = value;
  return view;
}

class Errors : public OnEachDevice {
 protected:
  // Expects `call(extractor)` to be refused, and the extractor to work afterwards.
  template <class Call>
  void expect_refusal(const char* naming, Call call) const {
    Extractor extractor({}, device());
    extractor.reserve(pixels.cols, pixels.rows);
    EXPECT_THAT([&] { call(extractor); }, throws_naming(naming));
    EXPECT_TRUE(same_bytes(extractor.extract(image), extract(pixels, device()))) << naming;
  }

  const cv::Mat pixels = blurred_noise({64, 48}, 1, 2);
  const ImageView image = image_view(pixels);
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Errors);

TEST_P(Errors, AMalformedImageIsNamedByEveryCall) {
  const DeviceFeatures output(100, device());
  const ImageView too_many_pixels{pixels.data, 40'000, 40'000};
  for (const auto& [naming, bad] : std::vector<std::pair<const char*, ImageView>>{
           {"width", with(image, &ImageView::width, 0)},
           {"height", with(image, &ImageView::height, 0)},
           {"-5", with(image, &ImageView::height, -5)},
           {"data", with(image, &ImageView::data, nullptr)},
           {"pitch", with(image, &ImageView::pitch, 63U)},
           {"pitch", with(image, &ImageView::channels, Channels::bgr)},
           {"channels", with(image, &ImageView::channels, static_cast<Channels>(9))},
           {"depth", with(image, &ImageView::depth, static_cast<Depth>(9))},
           {"black_level", with(image, &ImageView::black_level, NAN)},
           {"black level of 300", with(image, &ImageView::black_level, 300.0F)},
           {"white_level", with(image, &ImageView::white_level, -1.0F)},
           {"white_level", with(image, &ImageView::white_level, NAN)},
           {"1048577", {pixels.data, kMaxImageSide + 1, 1}},
           {"pixels", too_many_pixels}}) {
    const ImageView view = bad;
    expect_refusal(naming, [&](Extractor& e) { e.extract(view); });
    Extractor extractor({}, device());
    extractor.reserve(pixels.cols, pixels.rows);
    EXPECT_THAT([&] { extractor.detect(view); }, throws_naming(naming));
    EXPECT_THAT([&] { extractor.describe(view, {{9, 9, 3}}); }, throws_naming(naming));
    EXPECT_THAT([&] { extractor.extract_async(view, output); }, throws_naming(naming));
    EXPECT_THAT([&] { extractor.describe_async(view, output); }, throws_naming(naming));
  }
}

TEST_P(Errors, AMalformedMaskIsNamed) {
  const MaskView mask = mask_view(pixels);
  for (const MaskView& bad :
       {with(mask, &MaskView::width, 63), with(mask, &MaskView::height, 49),
        with(mask, &MaskView::pitch, 63U), with(mask, &MaskView::data, nullptr)}) {
    expect_refusal("mask", [&](Extractor& e) { e.extract(image, bad); });
  }
}

TEST_P(Errors, AMalformedOutputIsNamed) {
  const DeviceFeatures owner(100, device());
  const FeaturesView output = owner;
  auto* unaligned = reinterpret_cast<Descriptor*>(reinterpret_cast<char*>(output.descriptors) + 4);
  for (const auto& [naming, bad] : std::vector<std::pair<const char*, FeaturesView>>{
           {"keypoints", with(output, &FeaturesView::keypoints, nullptr)},
           {"counts", with(output, &FeaturesView::counts, nullptr)},
           {"capacity", with(output, &FeaturesView::capacity, -1)},
           {"descriptors", with(output, &FeaturesView::descriptors, unaligned)}}) {
    expect_refusal(naming, [&, view = bad](Extractor& e) { e.extract_async(image, view); });
  }
  expect_refusal("descriptors", [&](Extractor& e) {
    e.describe_async(image, with(output, &FeaturesView::descriptors, nullptr));
  });
}

TEST_P(Errors, AnEnqueuingCallStaysWithinTheReservation) {
  const DeviceFeatures output(100, device());
  EXPECT_THAT([&] { Extractor({}, device()).extract_async(image, output); },
              throws_naming("reserve"));
  const cv::Mat larger = blurred_noise({65, 49});
  expect_refusal("reserve", [&](Extractor& e) { e.extract_async(image_view(larger), output); });
}

TEST_P(Errors, AMalformedReservationIsNamed) {
  expect_refusal("width", [](Extractor& e) { e.reserve(0, 10); });
  expect_refusal("height", [](Extractor& e) { e.workspace_bytes(10, -1); });
  expect_refusal("capacity", [](Extractor& e) { e.reserve(10, 10, -1); });

  const std::size_t bytes = Extractor({}, device()).workspace_bytes(64, 48);
  const Buffer memory(bytes + 256, device());
  expect_refusal("workspace", [&](Extractor& e) { e.reserve(64, 48, 0, nullptr, bytes); });
  expect_refusal(std::to_string(bytes).c_str(),
                 [&](Extractor& e) { e.reserve(64, 48, 0, memory.data(), bytes - 1); });
  expect_refusal("256", [&](Extractor& e) { e.reserve(64, 48, 0, memory.as<char>() + 8, bytes); });
}

TEST_P(Errors, AnOptionOutOfRangeIsNamed) {
  for (const auto& [naming, bad] : std::vector<std::pair<const char*, Options>>{
           {"layers", options_with(&Options::layers, 0)},
           {"layers", options_with(&Options::layers, 17)},
           {"contrast_threshold", options_with(&Options::contrast_threshold, -0.1F)},
           {"contrast_threshold", options_with(&Options::contrast_threshold, NAN)},
           {"edge_threshold", options_with(&Options::edge_threshold, 0.0F)},
           {"edge_threshold", options_with(&Options::edge_threshold, NAN)},
           {"sigma", options_with(&Options::sigma, 0.49F)},
           {"sigma", options_with(&Options::sigma, 5.1F)},
           {"sigma", options_with(&Options::sigma, NAN)},
           {"max_features", options_with(&Options::max_features, -1)}}) {
    EXPECT_THAT([options = bad] { Extractor(options, device()); }, throws_naming(naming));
  }
}

TEST(ErrorsOnCpu, DeviceMemoryIsRefused) {
  const cv::Mat pixels = blurred_noise({64, 48});
  const ImageView on_device = with(image_view(pixels), &ImageView::memory, Memory::device);
  EXPECT_THAT([&] { Extractor({}, Device::cpu()).extract(on_device); }, throws_naming("memory"));
}

TEST(ErrorsOnCpu, AnUnknownInstructionSetIsNamed) {
  const ScopedVariable chosen("CUDASIFT_CPU_ISA", "mmx");
  EXPECT_THAT([] { Extractor({}, Device::cpu()); }, throws_naming("CUDASIFT_CPU_ISA", "mmx"));
}

using ErrorsOnGpu = OnGpu;

TEST_F(ErrorsOnGpu, APageableOutputIsRefused) {
  const cv::Mat pixels = blurred_noise({64, 48});
  Extractor extractor({}, device());
  extractor.reserve(pixels.cols, pixels.rows);
  const DeviceFeatures pageable(100, Device::cpu());
  EXPECT_THROW(extractor.extract_async(image_view(pixels), pageable), InvalidArgument);
}

TEST(Devices, AnAbsentGpuIsAnErrorAndNoFallBack) {
  EXPECT_THAT([] { Extractor({}, Device::cuda(99)); }, throws_naming<DeviceUnavailable>("cuda:99"));
}

TEST(Devices, TheAutomaticOneIsTheFirstGpuOrElseTheCpu) {
  EXPECT_EQ(Extractor().device(), cuda_devices().empty() ? Device::cpu() : Device::cuda(0));
}

TEST(Devices, NamesAreParsedStrictly) {
  EXPECT_EQ(Device::parse("cuda:3").to_string(), "cuda:3");
  EXPECT_EQ(Device::parse("cpu").to_string(), "cpu");
  for (const char* name : {"", "gpu", "cuda:", "cuda:1x", "cuda:-1", "cuda:99999999999"}) {
    EXPECT_THROW(Device::parse(name), InvalidArgument) << name;
  }
}

}  // namespace
}  // namespace cudasift::test
