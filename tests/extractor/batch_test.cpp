// Each image of a batch gets the bytes of its lone run.

#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/extraction.hpp"
#include "support/photographs.hpp"

#ifdef CUDASIFT_CUDA
#include "support/streams.hpp"
#endif

namespace cudasift::test {
namespace {

class Batch {
 public:
  explicit Batch(Device device) : device_(device) {}

  void add(const cv::Mat& image, const cv::Mat& mask = {}, int rows = 3000,
           Memory memory = Memory::device) {
    const ImageView pixels =
        relocated(image_view(image), buffers_.emplace_back(copy_to(image, device_, memory)));
    const MaskView masked =
        relocated(mask_view(mask), buffers_.emplace_back(copy_to(mask, device_, memory)));
    entries.push_back({pixels, masked, outputs.emplace_back(rows, device_)});
    sizes.push_back({image.cols, image.rows});
  }

  void expect_lone_runs(Extractor& extractor, Stream stream = nullptr) const {
    for (std::size_t index = 0; index < entries.size(); ++index) {
      const DeviceFeatures lone(outputs[index].capacity(), device_);
      extractor.extract_async(entries[index].image, entries[index].mask, lone, stream);
      const FeatureCounts counts = lone.counts(stream);
      ASSERT_THAT(outputs[index].counts(stream),
                  testing::FieldsAre(counts.count, counts.found, counts.status))
          << index;
      if (counts.status == Status::overflow) continue;
      EXPECT_TRUE(same_bytes(outputs[index].download(stream), lone.download(stream))) << index;
    }
  }

  std::vector<BatchEntry> entries;
  std::vector<ImageSize> sizes;
  std::vector<DeviceFeatures> outputs;

 private:
  Device device_;
  std::vector<Buffer> buffers_;
};

// Sizes, depths, channels, masks, memory and outputs all differ.
Batch mixed_batch(Device device, int images, int sizes, int longest_side) {
  cv::RNG random(images);
  Batch batch(device);
  for (int index = 0; index < images; ++index) {
    cv::RNG of_size(1 + random(sizes));
    of_size.next();
    const cv::Size size(of_size.uniform(1, longest_side), of_size.uniform(1, longest_side));
    cv::Mat image = blurred_noise(size, index + 1, 2);
    if (random(3) == 0)
      image.convertTo(image, random(2) == 0 ? CV_16U : CV_32F, 1 + random(9), 100);
    if (random(4) == 0) cv::merge(std::vector(3, image), image);
    const cv::Mat mask = random(3) == 0 ? cv::Mat(blurred_noise(size, 99, 9) > 128) : cv::Mat();
    batch.add(image, mask, random(4) == 0 ? random(20) : 3000,
              random(2) == 0 ? Memory::device : Memory::pinned);
  }
  return batch;
}

using Batches = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(Batches);

TEST_P(Batches, AFewMixedImagesAreFreeOfRaces) {
  const Batch batch = mixed_batch(device(), 6, 3, 90);
  Extractor extractor({}, device());
  extractor.reserve_batch(batch.sizes);
  extractor.extract_batch_async(batch.entries);
  batch.expect_lone_runs(extractor);
}

TEST_P(Batches, SlowManyImagesOfManySizesInAnyRoom) {
  Options other;
  other.max_features = 40;
  other.double_image = false;
  other.upright = other.root_sift = true;
  for (const auto& [options, sizes] : {std::pair(Options(), 1),
                                       {Options(), 60},
                                       {other, 5},
                                       {options_with(&Options::sigma, 3.0F), 5},
                                       {options_with(&Options::memory_limit, 20 << 20), 9}}) {
    const Batch batch = mixed_batch(device(), 150, sizes, device().is_cuda() ? 330 : 60);
    Extractor extractor(options, device());
    extractor.reserve_batch(batch.sizes);
    extractor.extract_batch_async(batch.entries);
    batch.expect_lone_runs(extractor);
  }
}

TEST_P(Batches, EachImageHasItsOwnStatus) {
  Batch batch(device());
  const cv::Mat sparse = blurred_noise(dot_grid().size(), 1, 2);
  batch.add(sparse);
  batch.add(dot_grid());
  batch.add(sparse, {}, 5);
  Extractor extractor({}, device());
  extractor.reserve_batch(batch.sizes);
  extractor.extract_batch_async(batch.entries);
  EXPECT_TRUE(same_bytes(batch.outputs[0].download(), extract(sparse, device())));
  EXPECT_EQ(batch.outputs[1].counts().status,
            device().is_cuda() ? Status::overflow : Status::truncated);
  EXPECT_EQ(batch.outputs[2].counts().status, Status::truncated);
}

TEST_P(Batches, TheWaitingCallDropsNothingWhateverOverflowsOrNeedsStripes) {
  const std::vector<cv::Mat> pixels{blurred_noise({90, 70}), dot_grid(),
                                    blurred_noise({200, 1500}, 2, 3), blurred_noise({90, 70}, 3),
                                    cv::Mat1b(1, 1, 9)};
  const cv::Mat mask = pixels[3] > 128;
  std::vector<ImageView> images;
  for (const cv::Mat& image : pixels) images.push_back(image_view(image));
  const std::vector<MaskView> masks{mask_view(mask), {}, {}, {}, {}};
  const std::size_t half = Extractor({}, device()).workspace_bytes(200, 1500) / 2;
  for (const Options& options : {Options(), options_with(&Options::memory_limit, half),
                                 options_with(&Options::max_features, 9)}) {
    Extractor extractor(options, device());
    const std::vector<Features> results = extractor.extract_batch(images, masks);
    ASSERT_EQ(results.size(), images.size());
    for (std::size_t index = 0; index < images.size(); ++index) {
      EXPECT_TRUE(same_bytes(results[index], extractor.extract(images[index], masks[index])))
          << index;
    }
    EXPECT_THAT([&] { extractor.extract_batch(images, {masks[0]}); },
                throws_naming("5 images and 1 masks"));
  }
}

TEST_P(Batches, ABadEntryIsNamedAndNothingIsDone) {
  Batch batch(device());
  for (const int seed : {1, 2}) batch.add(blurred_noise({64, 64}, seed));
  Extractor extractor({}, device());
  extractor.extract_batch_async({});
  EXPECT_THAT([&] { extractor.extract_batch_async(batch.entries); }, throws_naming("reserve"));
  extractor.reserve_batch(batch.sizes);
  batch.entries[1].image.width = 0;
  EXPECT_THAT([&] { extractor.extract_batch_async(batch.entries); },
              throws_naming("entry 1", "width"));
  EXPECT_EQ(batch.outputs[0].counts().found, 0);
}

#ifdef CUDASIFT_CUDA
using BatchesOnGpu = OnGpu;

TEST_F(BatchesOnGpu, SlowNeverWaitsAndIsCapturedWithItsTable) {
  Batch batch = mixed_batch(device(), 20, 4, 200);
  const DeviceStream stream(device());
  Extractor extractor({}, device());
  extractor.reserve_batch(batch.sizes);
  // The list of entries is gone before the graph runs.
  const CapturedGraph graph(
      stream, [&] { extractor.extract_batch_async(std::vector(batch.entries), stream); });
  {
    StreamHold hold(stream);
    extractor.extract_batch_async(batch.entries, stream);
    EXPECT_TRUE(hold.release());
  }
  for (DeviceFeatures& output : batch.outputs) output.upload({}, stream);
  graph.launch(stream);
  batch.expect_lone_runs(extractor, stream);
}
#endif

}  // namespace
}  // namespace cudasift::test
