// The rules of scheduling and of faults, on simulated devices.

#include "dispatch/scheduler.hpp"

#include <array>
#include <atomic>
#include <future>
#include <random>

#include "support/assertions.hpp"

namespace cudasift::dispatch {
namespace {

using namespace std::chrono_literals;
using test::throws_naming;
using Run = std::function<void(int)>;

constexpr int kLaunchFailure = 719;

std::vector<Device> gpus(int count) {
  std::vector<Device> devices;
  for (int index = 0; index < count; ++index) devices.push_back(Device::cuda(index));
  return devices;
}

WorkerHooks hooks(bool survives_errors, Run start = [](int) {}) {
  return {std::move(start), [=](int) { return survives_errors; }};
}

// A second finish would throw from the promise, and end the test.
std::future<void> submit(Scheduler& scheduler, Run run, std::optional<Device> home = {}) {
  const auto promise = std::make_shared<std::promise<void>>();
  std::future<void> future = promise->get_future();
  const auto finish = [promise](const std::exception_ptr& error) {
    error ? promise->set_exception(error) : promise->set_value();
  };
  scheduler.submit({std::move(run), finish, home});
  return future;
}

class Gate {
 public:
  void open() { promise_.set_value(); }
  void pass() const { opened_.wait(); }

 private:
  std::promise<void> promise_;
  std::shared_future<void> opened_ = promise_.get_future();
};

// Occupies a lane until `gate` opens.
std::future<void> occupy(Scheduler& scheduler, const Gate& gate, std::optional<Device> home = {}) {
  const auto running = std::make_shared<Gate>();
  const auto run = [running, &gate](int) {
    running->open();
    gate.pass();
  };
  std::future<void> future = submit(scheduler, run, home);
  running->pass();
  return future;
}

TEST(Scheduler, SmallTasksThatWaitAreGatheredInOrderUntilTheyFillABatch) {
  std::vector<std::vector<int>> batches;
  WorkerHooks gathering = hooks(true);
  gathering.prepare = [&](int /*worker*/, const std::vector<void*>& subjects) {
    batches.emplace_back();
    for (void* subject : subjects) batches.back().push_back(*static_cast<int*>(subject));
  };
  std::array numbers{0, 1, 2, 3, 4, 5, 6, 7};
  std::vector<int> failed;
  std::vector<int> finished;
  {
    Scheduler scheduler(gpus(1), 1, numbers.size(), gathering);
    Gate gate;
    const std::future<void> first = occupy(scheduler, gate);
    for (int& number : numbers) {
      const auto run = [number](int) {
        if (number == 1) throw InvalidArgument("a bad task");
      };
      const auto finish = [&, number](const std::exception_ptr& error) {
        (error ? failed : finished).push_back(number);
      };
      scheduler.submit({run, finish, {}, {}, number == 5 ? 0 : 0.3, &number});
    }
    gate.open();
    first.wait();
  }
  EXPECT_EQ(batches, (std::vector<std::vector<int>>{{0, 1, 2}, {3, 4}, {6, 7}}));
  EXPECT_THAT(failed, testing::ElementsAre(1));
  EXPECT_THAT(finished, testing::ElementsAre(0, 2, 3, 4, 5, 6, 7));
}

TEST(Scheduler, WorkBeginsOnTheFirstDeviceThatIsReady) {
  Gate slow_start;
  Scheduler scheduler(gpus(2), 2, 4, hooks(true, [&](int worker) {
                        if (worker == 0) slow_start.pass();
                      }));
  for (int task = 0; task < 10; ++task) submit(scheduler, [](int) {}).get();
  EXPECT_EQ(scheduler.report()[1].tasks, 10);
  slow_start.open();
}

TEST(Scheduler, ABusyDeviceHoldsUpNothingButItsOwnTasks) {
  Gate gate;
  Scheduler scheduler(gpus(2), 1, 4, hooks(true));
  occupy(scheduler, gate, Device::cuda(0));
  std::future<void> bound =
      submit(scheduler, [](int worker) { EXPECT_EQ(worker, 0); }, Device::cuda(0));
  for (int task = 0; task < 10; ++task) {
    submit(scheduler, [](int worker) { EXPECT_EQ(worker, 1); }).get();
  }
  EXPECT_EQ(bound.wait_for(0s), std::future_status::timeout);
  gate.open();
  bound.get();
}

TEST(Scheduler, SubmitBlocksWhileTheQueueIsFull) {
  Gate gate;
  Scheduler scheduler(gpus(1), 1, 2, hooks(true));
  occupy(scheduler, gate);
  for (int task = 0; task < 2; ++task) submit(scheduler, [](int) {});
  auto third = std::async(std::launch::async, [&] { submit(scheduler, [](int) {}).get(); });
  EXPECT_EQ(third.wait_for(20ms), std::future_status::timeout);
  gate.open();
  third.get();
}

TEST(Scheduler, CancelDropsOnlyWhatWaits) {
  Gate gate;
  Scheduler scheduler(gpus(1), 1, 2, hooks(true));
  std::future<void> running = occupy(scheduler, gate);
  std::future<void> waiting = submit(scheduler, [](int) { ADD_FAILURE(); });
  scheduler.cancel();
  EXPECT_THROW(waiting.get(), Cancelled);
  gate.open();
  EXPECT_NO_THROW(running.get());
  EXPECT_NO_THROW(submit(scheduler, [](int) {}).get());
}

TEST(Scheduler, ADeviceThatCannotStartIsRetired) {
  Scheduler scheduler(gpus(2), 1, 2, hooks(true, [](int worker) {
                        if (worker == 0) throw DeviceUnavailable("no code for the card");
                      }));
  std::future<void> bound = submit(scheduler, [](int) {}, Device::cuda(0));
  EXPECT_THROW(bound.get(), DeviceUnavailable);
  submit(scheduler, [](int worker) { EXPECT_EQ(worker, 1); }).get();
  EXPECT_EQ(scheduler.report()[0].failure, "no code for the card");
  EXPECT_FALSE(scheduler.report()[1].failure);
}

TEST(Scheduler, WithNoDeviceLeftEveryTaskGetsTheError) {
  Scheduler scheduler(gpus(3), 2, 2, hooks(false));
  std::vector<std::shared_future<void>> futures;
  for (int task = 0; task < 50; ++task) {
    futures.push_back(submit(scheduler, [](int) { throw CudaError("lost", kLaunchFailure); }));
  }
  for (const auto& future : futures) {
    EXPECT_THAT([&] { future.get(); }, throws_naming<CudaError>("lost"));
  }
  for (const dispatch::WorkerReport& report : scheduler.report()) EXPECT_EQ(report.failure, "lost");
}

TEST(Scheduler, AnErrorThatCudaSurvivesRetiresNoDevice) {
  Scheduler scheduler(gpus(3), 2, 2, hooks(true));
  std::vector<int> tried;
  std::future<void> future = submit(scheduler, [&](int worker) {
    tried.push_back(worker);
    throw CudaError("invalid value", 1);
  });
  EXPECT_THROW(future.get(), CudaError);
  EXPECT_THAT(tried, testing::UnorderedElementsAre(0, 1, 2));
  for (const dispatch::WorkerReport& report : scheduler.report()) EXPECT_FALSE(report.failure);
}

// Worker 0 is lost in mid-batch, worker 1 is often out of memory, and some tasks are bad.
TEST(Scheduler, EveryGoodTaskIsDoneExactlyOnceWhateverFails) {
  constexpr int kTasks = 200;
  for (unsigned seed = 0; seed < 20; ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    std::array<std::atomic<int>, kTasks> successes{};
    std::array<bool, kTasks> bad{};
    std::atomic<int> runs_until_loss = random() % 10;
    std::vector<std::future<void>> futures;
    {
      Scheduler scheduler(gpus(3 + random() % 3), 1 + random() % 4, 1 + random() % 8, hooks(false));
      for (int task = 0; task < kTasks; ++task) {
        bad[task] = random() % 10 == 0;
        futures.push_back(submit(scheduler, [&, task, large = random() % 3 == 0](int worker) {
          if (worker == 0 && --runs_until_loss < 0) throw CudaError("lost", kLaunchFailure);
          if (worker == 1 && large) throw OutOfMemory("full");
          if (bad[task]) throw InvalidArgument("bad");
          ++successes[task];
        }));
      }
    }
    for (int task = 0; task < kTasks; ++task) {
      ASSERT_EQ(futures[task].wait_for(0s), std::future_status::ready);
      EXPECT_EQ(successes[task], bad[task] ? 0 : 1);
      if (bad[task]) {
        EXPECT_THROW(futures[task].get(), InvalidArgument);
      } else {
        EXPECT_NO_THROW(futures[task].get());
      }
    }
  }
}

}  // namespace
}  // namespace cudasift::dispatch
