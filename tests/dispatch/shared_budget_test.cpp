#include "dispatch/shared_budget.hpp"

#include <atomic>
#include <future>
#include <random>

#include <gtest/gtest.h>

namespace cudasift::dispatch {
namespace {

class Budget : public testing::Test {
 protected:
  static constexpr int kShares = 4;

  struct Workspace {
    Workspace(std::atomic<int>& all_held, int size) : held(all_held), shares(size) {
      EXPECT_LE(held += shares, kShares);
    }
    ~Workspace() { held -= shares; }

    std::atomic<int>& held;
    int shares;
  };

  int borrowed_shares(int needed) {
    return budget_.use(needed, [](const Workspace& workspace) {
      std::this_thread::yield();
      return workspace.shares;
    });
  }

  std::atomic<int> held_ = 0;
  SharedBudget<Workspace> budget_{
      kShares, [this](int shares) { return std::make_unique<Workspace>(held_, shares); }};
};

TEST_F(Budget, IsNeverExceeded) {
  std::vector<std::future<void>> lanes;
  for (unsigned seed = 0; seed < 2 * kShares; ++seed) {
    lanes.push_back(std::async(std::launch::async, [this, seed] {
      std::mt19937 random(seed);
      for (int use = 0; use < 500; ++use) {
        const int needed = random() % 100 == 0 ? 1 + random() % kShares : 1;
        EXPECT_GE(borrowed_shares(needed), needed);
      }
    }));
  }
}

TEST_F(Budget, LanesComeBackAfterALargeImage) {
  borrowed_shares(kShares);
  for (int use = 0; use < budget_.kPatience; ++use) EXPECT_EQ(borrowed_shares(1), kShares);
  EXPECT_EQ(borrowed_shares(1), 1);
}

TEST_F(Budget, WorkThatThrowsReturnsItsShares) {
  EXPECT_THROW(budget_.use(kShares, [](Workspace&) { throw std::bad_alloc(); }), std::bad_alloc);
  EXPECT_EQ(borrowed_shares(kShares), kShares);
}

}  // namespace
}  // namespace cudasift::dispatch
