#include <cudasift/dispatcher.hpp>

#include <algorithm>
#include <numeric>
#include <random>

#include "dispatch/batch.hpp"
#include "support/assertions.hpp"
#include "support/devices.hpp"

namespace cudasift::test {
namespace {

using namespace std::chrono_literals;

class Dispatching : public OnEachDevice {
 protected:
  static std::vector<Device> workers(int count) {
    return std::vector(count, device().is_cuda() ? device() : Device::cpu(2));
  }
};
CUDASIFT_SUITE_ON_EACH_DEVICE(Dispatching);

std::size_t images_done(const Dispatcher& pool) {
  std::size_t images = 0;
  for (const DeviceReport& report : pool.report()) {
    EXPECT_FALSE(report.failure) << *report.failure;
    images += report.images;
  }
  return images;
}

TEST_P(Dispatching, SlowAnyListLaneCountAndOrderGivesTheLoneExtractorsBytes) {
  constexpr int kImages = 8;
  constexpr int kSubmitters = 3;
  const Batch batch(kImages, device());
  for (int seed = 0; seed < 6; ++seed) {
    SCOPED_TRACE(seed);
    Dispatcher pool({}, workers(1 + seed % 3), {seed / 2 * 2, seed % 4});
    const auto submit_shuffled = [&](int submitter) {
      std::vector<int> order(kImages);
      std::iota(order.begin(), order.end(), 0);
      std::shuffle(order.begin(), order.end(), std::mt19937(seed * kSubmitters + submitter));
      std::vector<std::future<Features>> futures(kImages);
      for (const int index : order) futures[index] = pool.submit(batch.images[index]);
      for (const int index : order) {
        EXPECT_TRUE(same_bytes(futures[index].get(), batch.expected[index]));
      }
    };
    std::vector<std::thread> submitters;
    for (int index = 0; index < kSubmitters; ++index)
      submitters.emplace_back(submit_shuffled, index);
    for (std::thread& submitter : submitters) submitter.join();
    EXPECT_EQ(images_done(pool), kImages * kSubmitters);
  }
}

// The queue fills while the device starts, so a GPU takes these in batches.
TEST_P(Dispatching, ABadImageAmongManySmallOnesFailsAlone) {
  constexpr int kImages = 100;
  constexpr int kBad = 10;
  Batch batch(kImages, device());
  batch.images[kBad].data = nullptr;
  Dispatcher pool({}, workers(1), {1, kImages});
  std::vector<std::future<Features>> futures = pool.submit(batch.images);
  for (int index = 0; index < kImages; ++index) {
    if (index == kBad) {
      EXPECT_THAT([bad = futures[index].share()] { bad.get(); }, throws_naming("image.data"));
    } else {
      EXPECT_TRUE(same_bytes(futures[index].get(), batch.expected[index])) << index;
    }
  }
  EXPECT_EQ(images_done(pool), kImages - 1);
}

TEST_P(Dispatching, SlowTheStripesOfOneImageAreSpreadAndGiveTheBytesOfTheWhole) {
  cv::Mat pixels = blurred_noise({96, 3'000});
  const cv::Mat dots = dot_grid();
  dots(cv::Rect(0, 0, 96, 96)).copyTo(pixels(cv::Rect(0, 2'000, 96, 96)));  // Overflows a stripe.
  for (const int max_features : {0, 300}) {
    Options options;
    options.max_features = max_features;
    Extractor whole(options, device());
    const Features expected = whole.extract(image_view(pixels));
    options.memory_limit = whole.workspace_bytes(pixels.cols, pixels.rows) * 3 / 4;
    Dispatcher pool(options, workers(3));

    // Nobody waits for help, and the others may not have started yet.
    std::size_t images = 0;
    std::size_t spread = 0;
    for (; spread == 0 && images < 200; ++images) {
      ASSERT_TRUE(same_bytes(pool.submit(image_view(pixels)).get(), expected));
      for (const DeviceReport& report : pool.report()) spread += report.stripes;
    }
    EXPECT_GT(spread, 0U);
    EXPECT_EQ(images_done(pool), images);
  }
}

TEST_P(Dispatching, WorkersOnOneDeviceShareItsMemoryLimit) {
  // Too low to be cut into stripes, so it needs more than a third of this limit.
  const cv::Mat pixels = blurred_noise({400, 30});
  const std::size_t bytes = Extractor({}, device()).workspace_bytes(pixels.cols, pixels.rows);
  Options options;
  options.memory_limit = bytes + bytes / 4;
  EXPECT_GT(Dispatcher(options, workers(1)).submit(image_view(pixels)).get().size(), 0);
  EXPECT_THROW(Dispatcher(options, workers(3)).submit(image_view(pixels)).get(), OutOfMemory);
}

TEST_P(Dispatching, ABadImageFailsOnlyItsOwnFuture) {
  Batch batch(5, device());
  batch.images[1].data = nullptr;
  batch.images[3].width = 0;
  Dispatcher pool({}, workers(2), {2});
  std::vector<std::future<Features>> futures = pool.submit(batch.images);
  EXPECT_THAT([future = futures[1].share()] { future.get(); }, throws_naming("image.data"));
  EXPECT_THAT([future = futures[3].share()] { future.get(); }, throws_naming("width is 0"));
  for (const int good : {0, 2, 4}) {
    EXPECT_TRUE(same_bytes(futures[good].get(), batch.expected[good]));
  }
  EXPECT_EQ(images_done(pool), 3);
}

TEST_P(Dispatching, ARequestTakesOptionsAMaskAndAnOwner) {
  Options options;
  options.max_features = 20;
  auto pixels = std::make_shared<cv::Mat>(blurred_noise({120, 90}));
  cv::Mat mask = cv::Mat::zeros(pixels->size(), CV_8U);
  mask.colRange(0, 60) = 1;
  Request request{image_view(*pixels), mask_view(mask), pixels, true};
  const Features expected{Extractor(options, device()).detect(request.image, request.mask), {}};
  ASSERT_EQ(expected.size(), 20);

  const std::weak_ptr<cv::Mat> watched = std::exchange(pixels, nullptr);
  Dispatcher pool(options, workers(1));
  EXPECT_TRUE(same_bytes(pool.submit(std::move(request)).get(), expected));
  EXPECT_TRUE(watched.expired());
}

TEST_P(Dispatching, ALimitWithRoomForOneImageGivesUpLanes) {
  const Batch batch(8, device());
  Options options;
  options.memory_limit = Extractor({}, device()).workspace_bytes(130, 110) * 3 / 2;
  std::vector<std::future<Features>> futures =
      Dispatcher(options, workers(1), {4}).submit(batch.images);
  for (std::size_t index = 0; index < futures.size(); ++index) {
    ASSERT_EQ(futures[index].wait_for(0s), std::future_status::ready) << "after destruction";
    EXPECT_TRUE(same_bytes(futures[index].get(), batch.expected[index]));
  }
}

TEST_P(Dispatching, AfterCancelEachFutureHasItsResultOrCancelled) {
  const Batch batch(8, device());
  Dispatcher pool({}, workers(1), {1, 8});
  std::vector<std::future<Features>> futures = pool.submit(batch.images);
  pool.cancel();
  std::size_t cancelled = 0;
  for (std::size_t index = 0; index < futures.size(); ++index) {
    try {
      EXPECT_TRUE(same_bytes(futures[index].get(), batch.expected[index]));
    } catch (const Cancelled&) {
      ++cancelled;
    }
  }
  EXPECT_EQ(images_done(pool) + cancelled, futures.size());
}

TEST(DispatcherArguments, ByDefaultEveryGpuOrElseTheCpu) {
  std::vector<Device> used;
  for (const DeviceReport& report : Dispatcher().report()) used.push_back(report.device);
  EXPECT_EQ(used, cuda_devices().empty() ? std::vector{Device::cpu()} : cuda_devices());
}

TEST(DispatcherArguments, AreCheckedUpFront) {
  const std::vector cpu{Device::cpu()};
  Options options;
  options.layers = 0;
  EXPECT_THAT([&] { Dispatcher(options, cpu); }, throws_naming("layers is 0"));
  EXPECT_THAT([&] { Dispatcher({}, cpu, {65}); }, throws_naming("lanes is 65"));
  EXPECT_THAT([&] { Dispatcher({}, cpu, {1, -1}); }, throws_naming("queue_capacity is -1"));
  EXPECT_THAT([] { Dispatcher({}, {Device::cpu(), Device::cuda()}); }, throws_naming("all GPUs"));
  EXPECT_THAT([] { Dispatcher({}, {Device::cuda(99)}); },
              throws_naming<DeviceUnavailable>("cuda:99"));
}

}  // namespace
}  // namespace cudasift::test
