// The stream contract of docs/streams.md.

#include <future>
#include <thread>

#include <cudasift/presets.hpp>

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/kernels.hpp"
#include "support/photographs.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

constexpr int kCapacity = 10'000;
constexpr std::chrono::milliseconds kFarLongerThanACall(200);

class StreamsOnGpu : public OnGpu {
 protected:
  Extractor reserved(const Options& options = {}) const {
    Extractor extractor(options, device());
    extractor.reserve(first.cols, first.rows, kCapacity);
    return extractor;
  }

  // A copy of one of the images that the GPU can read.
  struct Input {
    explicit Input(const cv::Mat& pixels, Memory memory = Memory::device)
        : buffer(copy_to(pixels, device(), memory)), view(relocated(image_view(pixels), buffer)) {}

    void overwrite_with(const Input& other, Stream on) const {
      launch_copy(buffer.data(), other.buffer.data(), buffer.size(), on);
    }

    Buffer buffer;
    ImageView view;
  };

  static void copy_features(const FeaturesView& to, const FeaturesView& from, Stream on) {
    launch_copy(to.counts, from.counts, sizeof(FeatureCounts), on);
    launch_copy(to.keypoints, from.keypoints, from.capacity * sizeof(Keypoint), on);
    launch_copy(to.descriptors, from.descriptors, from.capacity * sizeof(Descriptor), on);
  }

  const cv::Mat first = photograph();
  const cv::Mat second = blurred_noise(first.size(), 1, 2);
};

// Without this, the tests that hold a stream could pass by holding nothing.
TEST_F(StreamsOnGpu, SlowHoldsKeepAStreamBusy) {
  const OwnedStream stream;
  StreamHold hold(stream);
  const OwnedStream other;
  check(cudaStreamSynchronize(other));
  EXPECT_EQ(cudaStreamQuery(stream), cudaErrorNotReady);
  EXPECT_TRUE(hold.release());
}

TEST_F(StreamsOnGpu, SlowEnqueuingReturnsWhileTheStreamIsHeld) {
  const OwnedStream stream;
  for (const Memory memory : {Memory::device, Memory::pinned, Memory::managed}) {
    Extractor extractor = reserved();
    const Input input(first, memory);
    const DeviceFeatures output(kCapacity, device(), memory);

    StreamHold hold(stream);
    extractor.extract_async(input.view, output, stream);
    if (memory == Memory::pinned) {
      EXPECT_EQ(output.view().counts->count, 0);
    }
    EXPECT_TRUE(hold.release()) << "memory " << static_cast<int>(memory);
    EXPECT_TRUE(same_bytes(output.download(stream), extract(first, device())));
  }
}

// A kernel that `reserve` has not loaded would wait for the device on its first launch.
TEST_F(StreamsOnGpu, SlowEnqueuingNeverWaitsWhateverTheInput) {
  const OwnedStream stream;
  std::vector<Input> inputs;
  for (const cv::Mat& pixels : {first, colour_photograph(), first(cv::Rect(0, 0, 99, 77))}) {
    for (const int depth : {CV_8U, CV_16U, CV_16S, CV_32S, CV_32F}) {
      cv::Mat converted;
      pixels.convertTo(converted, depth);
      inputs.emplace_back(converted, depth == CV_16U ? Memory::pinned : Memory::device);
    }
  }
  const Buffer mask = copy_to(second, device(), Memory::pinned);
  const DeviceFeatures output(kCapacity, device());
  for (const Options& options :
       {options_with(&Options::max_features, 50), options_with(&Options::double_image, false),
        options_with(&Options::sigma, 3.0F, options_with(&Options::root_sift, true))}) {
    Extractor extractor = reserved(options);
    for (const Input& input : inputs) {
      StreamHold hold(stream);
      const MaskView masked{mask.as<std::uint8_t>(), input.view.width, input.view.height};
      extractor.extract_async(input.view, masked, output, stream);
      extractor.describe_async(input.view, output, stream);
      ASSERT_TRUE(hold.release()) << options << ", input " << &input - inputs.data();
    }
  }
}

TEST_F(StreamsOnGpu, SlowExtractionFinishesWhileAnotherStreamIsHeld) {
  const Features expected = extract(first, device());
  const OwnedStream stream;
  const OwnedStream other;
  const Input input(first);
  const DeviceFeatures output(kCapacity, device());
  for (const Stream held : {Stream{other}, cudaStreamLegacy}) {
    Extractor extractor = reserved();
    StreamHold hold(held);
    extractor.extract_async(input.view, output, stream);
    EXPECT_TRUE(same_bytes(output.download(stream), expected));
    EXPECT_TRUE(same_bytes(extractor.extract(input.view, stream), expected));
    EXPECT_TRUE(same_bytes(extractor.extract(image_view(first)), expected));
    EXPECT_EQ(extractor.describe(image_view(first), expected.keypoints), expected.descriptors);
    EXPECT_TRUE(hold.release()) << (held == other ? "another stream" : "the default stream");
  }
}

TEST_F(StreamsOnGpu, KernelsJustBeforeAndAfterAreOrderedOnEveryKindOfStream) {
  int least = 0;
  int greatest = 0;
  check(cudaDeviceGetStreamPriorityRange(&least, &greatest));
  const OwnedStream blocking(cudaStreamDefault);
  const OwnedStream non_blocking;
  const OwnedStream urgent(cudaStreamNonBlocking, greatest);

  const Features expected = extract(second, device());
  const Input source(second);
  Extractor extractor = reserved();
  for (const Stream stream : std::initializer_list<Stream>{
           nullptr, cudaStreamLegacy, cudaStreamPerThread, blocking, non_blocking, urgent}) {
    const Input input(first);
    const DeviceFeatures output(static_cast<int>(expected.size()), device());
    const DeviceFeatures copy(output.capacity(), device());
    input.overwrite_with(source, stream);
    extractor.extract_async(input.view, output, stream);
    copy_features(copy, output, stream);
    EXPECT_TRUE(same_bytes(copy.download(stream), expected)) << stream;
  }
}

TEST_F(StreamsOnGpu, AWaitingCallFollowsTheStreamThatProducesItsImage) {
  const OwnedStream stream;
  Extractor extractor = reserved();
  const Input source(second);
  for (const Stream producer : {Stream{stream}, Stream{}}) {
    const Input input(first);
    input.overwrite_with(source, producer);
    const Features features = extractor.extract(input.view, producer);
    EXPECT_TRUE(same_bytes(features, extract(second, device())));
  }
}

TEST_F(StreamsOnGpu, PageableInputHasBeenReadOnReturn) {
  const OwnedStream stream;
  Extractor extractor = reserved();
  const DeviceFeatures a(kCapacity, device());
  const DeviceFeatures b(kCapacity, device());
  cv::Mat pixels = first.clone();
  extractor.extract_async(image_view(pixels), a, stream);
  second.copyTo(pixels);
  extractor.extract_async(image_view(pixels), b, stream);
  pixels = 0;
  EXPECT_TRUE(same_bytes(a.download(stream), extract(first, device())));
  EXPECT_TRUE(same_bytes(b.download(stream), extract(second, device())));
}

TEST_F(StreamsOnGpu, SlowCallsOnTwoStreamsShareTheWorkspaceInTurn) {
  const OwnedStream early;
  const OwnedStream late;
  Extractor extractor = reserved();
  const Input a(first);
  const Input b(second);
  const DeviceFeatures from_a(kCapacity, device());
  const DeviceFeatures from_b(kCapacity, device());
  const Features expected_a = extract(first, device());
  const Features expected_b = extract(second, device());
  for (int round = 0; round < 3; ++round) {
    StreamHold hold(early);
    extractor.extract_async(a.view, from_a, early);
    extractor.extract_async(b.view, from_b, late);
    std::this_thread::sleep_for(kFarLongerThanACall);
    EXPECT_EQ(cudaStreamQuery(late), cudaErrorNotReady);
    ASSERT_TRUE(hold.release());
    ASSERT_TRUE(same_bytes(from_b.download(late), expected_b));
    ASSERT_TRUE(same_bytes(from_a.download(early), expected_a));
  }
}

TEST_F(StreamsOnGpu, QueuedCallsKeepTheirOwnArguments) {
  const OwnedStream stream;
  Extractor extractor = reserved();
  std::vector<cv::Mat> images;
  std::vector<Input> inputs;
  std::vector<DeviceFeatures> outputs;
  for (int i = 0; i < 12; ++i) {
    images.push_back(blurred_noise({90 + i % 3, 70}, i + 1));
    inputs.emplace_back(images[i], i % 2 == 0 ? Memory::device : Memory::pinned);
    outputs.emplace_back(1'000 + i, device());
  }
  for (int i = 0; i < 12; ++i) extractor.extract_async(inputs[i].view, outputs[i], stream);
  for (int i = 0; i < 12; ++i) {
    EXPECT_TRUE(same_bytes(outputs[i].download(stream), extract(images[i], device()))) << i;
  }
}

// The workspace is the caller's, as freeing the library's own would wait for the device anyway.
TEST_F(StreamsOnGpu, SlowWorkInFlightSurvivesGrowthAndDestruction) {
  const OwnedStream stream;
  const Input input(first);
  const Features expected = extract(first, device());
  const std::size_t bytes = reserved().workspace_bytes(2 * first.cols, first.rows, kCapacity);
  const Buffer old_memory(bytes, device());
  const Buffer new_memory(bytes, device());
  const DeviceFeatures output(kCapacity, device());
  std::optional<Extractor> extractor(std::in_place, Options(), device());
  extractor->reserve(first.cols, first.rows, kCapacity, old_memory.data(), bytes);

  const auto expect_to_wait = [&](const std::function<void()>& change) {
    StreamHold hold(stream);
    extractor->extract_async(input.view, output, stream);
    std::future<void> changed = std::async(std::launch::async, change);
    EXPECT_EQ(changed.wait_for(kFarLongerThanACall), std::future_status::timeout);
    EXPECT_TRUE(hold.release());
    changed.get();
    EXPECT_TRUE(same_bytes(output.download(stream), expected));
  };
  expect_to_wait(
      [&] { extractor->reserve(2 * first.cols, first.rows, kCapacity, new_memory.data(), bytes); });
  expect_to_wait([&] { extractor->reserve(4 * first.cols, first.rows); });
  expect_to_wait([&] { extractor.reset(); });
}

TEST_F(StreamsOnGpu, SlowTheCallersStreamMayBeDestroyedWithWorkInFlight) {
  Extractor extractor = reserved();
  const Input a(first);
  const Input b(second);
  const DeviceFeatures from_a(kCapacity, device());
  const DeviceFeatures from_b(kCapacity, device());
  const OwnedStream held;
  const OwnedStream survivor;
  StreamHold hold(held);
  extractor.extract_async(a.view, from_b, held);
  extractor.extract_async(a.view, from_a, DeviceStream(device()));
  extractor.extract_async(b.view, from_b, survivor);
  std::this_thread::sleep_for(kFarLongerThanACall);
  EXPECT_EQ(cudaStreamQuery(survivor), cudaErrorNotReady);
  EXPECT_TRUE(hold.release());
  EXPECT_TRUE(same_bytes(from_b.download(survivor), extract(second, device())));
  EXPECT_TRUE(same_bytes(from_a.download(survivor), extract(first, device())));
}

TEST_F(StreamsOnGpu, ACapturedGraphIsReplayedOnNewPixels) {
  const OwnedStream stream;
  const Options capped = options_with(&Options::max_features, 300);
  for (const auto& [options, memory] :
       {std::pair{Options{}, Memory::device}, {capped, Memory::pinned}}) {
    Extractor extractor = reserved(options);
    Input input(first, memory);
    const DeviceFeatures output(kCapacity, device(), memory);
    // An earlier call leaves events behind, which the capture must not touch.
    extractor.extract_async(input.view, output, stream);
    const CapturedGraph graph(stream, [&] {
      extractor.extract_async(input.view, output, stream);
      extractor.describe_async(input.view, output, stream);
    });

    for (const cv::Mat& pixels : {second, first}) {
      const Features expected = extract(pixels, device(), options);
      input.buffer.write(pixels.data, pixels.total(), 0, stream);
      graph.launch(stream);
      EXPECT_TRUE(same_bytes(output.download(stream), expected));
      EXPECT_TRUE(same_bytes(extractor.extract(image_view(pixels)), expected));
    }
  }
}

TEST_F(StreamsOnGpu, SlowPresetsNeverWaitAndAreCaptured) {
  const OwnedStream stream;
  for (const char* name : {"quality", "steep"}) {
    const Options options = preset(name).extraction;
    const Features expected = extract(second, device(), options);
    Extractor extractor = reserved(options);
    Input input(first);
    const DeviceFeatures output(static_cast<int>(expected.size()), device());
    StreamHold hold(stream);
    extractor.extract_async(input.view, output, stream);
    EXPECT_TRUE(hold.release()) << name;

    const CapturedGraph graph(stream, [&] { extractor.extract_async(input.view, output, stream); });
    input.buffer.write(second.data, second.total(), 0, stream);
    graph.launch(stream);
    EXPECT_TRUE(same_bytes(output.download(stream), expected)) << name;
  }
}

TEST_F(StreamsOnGpu, ACaptureRefusesPageableInputAndGoesOn) {
  const OwnedStream stream;
  Extractor extractor = reserved();
  const Input input(first);
  const DeviceFeatures output(kCapacity, device());
  const CapturedGraph graph(stream, [&] {
    EXPECT_THROW(extractor.extract_async(image_view(first), output, stream), InvalidArgument);
    extractor.extract_async(input.view, output, stream);
  });
  graph.launch(stream);
  EXPECT_TRUE(same_bytes(output.download(stream), extract(first, device())));
}

}  // namespace
}  // namespace cudasift::test
