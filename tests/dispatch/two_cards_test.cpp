// Every test is Slow: the wrappers provoke CUDA errors as they read a kernel's parameters.

#include "dispatch/two_cards.hpp"

#include <cudasift/cudasift.hpp>

#include "dispatch/batch.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"
#include "support/kernels.hpp"
#include "support/streams.hpp"

namespace cudasift::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class TwoCardsOnGpu : public OnGpu {
 protected:
  void SetUp() override {
    OnGpu::SetUp();
    two_cards::reset();
  }
  void TearDown() override { EXPECT_THAT(two_cards::take_violations(), testing::IsEmpty()); }

  static void expect_all_done(Dispatcher& pool, const Batch& batch) {
    std::vector<std::future<Features>> futures = pool.submit(batch.images);
    for (std::size_t index = 0; index < futures.size(); ++index) {
      EXPECT_TRUE(same_bytes(futures[index].get(), batch.expected[index])) << index;
    }
  }

  // Each card does an image that only it can do, so both have started.
  void warm_up(Dispatcher& pool, const Batch& batch) const {
    for (const Device card : {first, second}) {
      const Buffer pixels = demo::copy_to(batch.pixels[0], card);
      EXPECT_TRUE(same_bytes(pool.submit(demo::relocated(batch.images[0], pixels)).get(),
                             batch.expected[0]));
    }
  }

  const Device first = Device::cuda(0);
  const Device second = Device::cuda(1);
};

TEST_F(TwoCardsOnGpu, SlowPlantedViolationsAreFound) {
  const Buffer theirs(16, second);
  const Buffer ours(16, first);
  const OwnedStream stream;
  cudaMemsetAsync(theirs.as<char>() + 8, 0, 8, stream);
  launch_copy(ours.data(), theirs.data(), 16, stream);
  check(cudaSetDevice(1));
  cudaStreamSynchronize(stream);
  check(cudaSetDevice(0));
  EXPECT_THAT(two_cards::take_violations(),
              ElementsAre(HasSubstr("cudaMemsetAsync under cuda:0"),
                          HasSubstr("cudaLaunchKernelExC under cuda:0"),
                          HasSubstr("cudaStreamSynchronize under cuda:1")));
}

TEST_F(TwoCardsOnGpu, SlowTheSecondCardAloneLeavesTheFirstUntouched) {
  {
    const Batch batch(4, second);
    const cv::Mat scene = photograph();
    Extractor adopting({}, second);
    const Buffer workspace(adopting.workspace_bytes(scene.cols, scene.rows), second);
    adopting.reserve(scene.cols, scene.rows, 0, workspace.data(), workspace.size());
    const Features features = adopting.extract(image_view(scene));
    const std::vector<Match> matches = Matcher({}, second).match(features, features);
    EXPECT_TRUE(HomographyEstimator({}, second).homography(features, features, matches));
    const Buffer pixels = demo::copy_to(batch.pixels[0], second);
    Dispatcher pool({}, {second}, {2});
    expect_all_done(pool, batch);
    EXPECT_TRUE(
        same_bytes(pool.submit(demo::relocated(batch.images[0], pixels)).get(), batch.expected[0]));
  }
  EXPECT_FALSE(two_cards::has_context(0));
}

TEST_F(TwoCardsOnGpu, SlowEnqueuingCallsKeepTheCallersDevice) {
  const Batch batch(1, first);
  const Buffer pixels = demo::copy_to(batch.pixels[0], second);
  const ImageView image = demo::relocated(batch.images[0], pixels);
  const DeviceFeatures output(1000, second);
  Extractor extractor({}, second);
  extractor.reserve(image.width, image.height);
  for (int call = 0; call < 3; ++call) extractor.extract_async(image, output);
  EXPECT_TRUE(same_bytes(output.download(), batch.expected[0]));
  int card = -1;
  check(cudaGetDevice(&card));
  EXPECT_EQ(card, 0);
  EXPECT_THAT([&] { Extractor({}, first).extract(image); }, throws_naming("cuda:1"));
  EXPECT_THAT([&] { Dispatcher({}, {first}).submit(image).get(); }, throws_naming("cuda:1"));
}

TEST_F(TwoCardsOnGpu, SlowByDefaultBothShareTheWork) {
  const Batch batch(40, first);
  Dispatcher pool({}, {}, {2});
  warm_up(pool, batch);
  expect_all_done(pool, batch);
  for (const DeviceReport& report : pool.report()) EXPECT_GT(report.images, 1);
  EXPECT_EQ(pool.report().size(), 2);
}

TEST_F(TwoCardsOnGpu, SlowACardLostInMidBatchCostsNoImage) {
  const Batch batch(40, first);
  for (const int launches : {0, 1, 3}) {
    two_cards::reset();
    Dispatcher pool({}, {}, {3});
    warm_up(pool, batch);
    two_cards::inject(1, {launches});
    std::size_t submitted = 2;
    for (; !pool.report()[1].failure; submitted += batch.images.size())
      expect_all_done(pool, batch);
    EXPECT_THAT(*pool.report()[1].failure, HasSubstr("cudaErrorLaunchFailure"));
    EXPECT_EQ(pool.report()[0].images + pool.report()[1].images, submitted);

    two_cards::inject(0, {0});
    for (std::future<Features>& future : pool.submit(batch.images)) {
      EXPECT_THROW(future.get(), CudaError);
    }
  }
}

TEST_F(TwoCardsOnGpu, SlowAFullCardGivesUpLanesAndThenImages) {
  const Batch batch(40, first);
  const std::size_t one_image = Extractor({}, first).workspace_bytes(130, 110);
  Dispatcher pool({}, {}, {6});
  warm_up(pool, batch);
  two_cards::inject(0, {INT64_MAX, 2 * one_image});
  two_cards::inject(1, {INT64_MAX, 0});
  expect_all_done(pool, batch);
  const cv::Mat large = blurred_noise({1000, 1000});
  EXPECT_THROW(pool.submit(image_view(large)).get(), OutOfMemory);
  expect_all_done(pool, batch);
  EXPECT_EQ(pool.report()[0].images + pool.report()[1].images, 2 + 2 * batch.images.size());
  for (const DeviceReport& report : pool.report()) EXPECT_FALSE(report.failure);
}

TEST_F(TwoCardsOnGpu, SlowAnOldCardBesideANewerOneIsLeftOut) {
  two_cards::Faults old;
  old.is_too_old = true;
  two_cards::inject(0, old);
  EXPECT_THAT(cuda_devices(), ElementsAre(second));
  EXPECT_EQ(Device::automatic(), second);
  EXPECT_EQ(Dispatcher().report().size(), 1);
}

TEST_F(TwoCardsOnGpu, SlowCodeNewerThanTheDriverSaysSo) {
  two_cards::inject(0, {INT64_MAX, SIZE_MAX, cudaErrorUnsupportedPtxVersion});
  const auto blames_the_driver = throws_naming<DeviceUnavailable>("driver is too old");
  EXPECT_THAT([&] { Extractor({}, first); }, blames_the_driver);
  EXPECT_THAT([&] { Matcher({}, first); }, blames_the_driver);
  EXPECT_THAT([&] { HomographyEstimator({}, first); }, blames_the_driver);
}

TEST_F(TwoCardsOnGpu, SlowAnIntegratedGpuCanHaveTheFileCachesMemory) {
  const Batch batch(1, first);
  two_cards::Faults integrated;
  integrated.is_integrated = true;
  two_cards::inject(0, integrated);
  EXPECT_TRUE(same_bytes(Extractor({}, first).extract(batch.images[0]), batch.expected[0]));
}

// The card reports far more free memory than it gives, as if others were quicker to take it.
TEST_F(TwoCardsOnGpu, SlowMemoryThatVanishesAfterItWasCountedLeadsToStripes) {
  const cv::Mat image = blurred_noise({1500, 2000}, 1, 3);
  const Features expected = Extractor({}, first).extract(image_view(image));
  Extractor extractor({}, first);
  two_cards::inject(0, {INT64_MAX, extractor.workspace_bytes(image.cols, image.rows) / 2});
  EXPECT_TRUE(same_bytes(extractor.extract(image_view(image)), expected));
}

}  // namespace
}  // namespace cudasift::test
