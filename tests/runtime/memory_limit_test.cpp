// The default memory limit follows what can really be had.

#include "runtime/memory_limit.hpp"

#include "support/photographs.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

// A stand-in for the kernel's files.
class MemoryLimitOnCpu : public testing::Test, protected TemporaryFolder {
 protected:
  void SetUp() override {
    add_file("proc/meminfo", "MemTotal: 900 kB\nMemFree: 1 kB\nMemAvailable: 800 kB\n");
  }
  std::size_t obtainable() const { return obtainable_host_memory(*this / ""); }
};

TEST_F(MemoryLimitOnCpu, CountsTheFileCacheAsFree) { EXPECT_EQ(obtainable(), 800 << 10); }

TEST_F(MemoryLimitOnCpu, FollowsTheTightestCgroupAbove) {
  add_file("proc/self/cgroup", "0::/jobs/ours\n");
  add_file("sys/fs/cgroup/jobs/ours/memory.max", "max\n");
  add_file("sys/fs/cgroup/jobs/memory.max", "5000\n");
  add_file("sys/fs/cgroup/jobs/memory.current", "3000\n");
  add_file("sys/fs/cgroup/jobs/memory.stat", "active_file 7\ninactive_file 1000\n");
  EXPECT_EQ(obtainable(), 3000);
  add_file("sys/fs/cgroup/memory.max", "100\n");
  EXPECT_EQ(obtainable(), 100);
}

TEST_F(MemoryLimitOnCpu, FollowsACgroupOfVersionOneThatAContainerMountsAsItsRoot) {
  add_file("proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1\n");
  add_file("sys/fs/cgroup/memory/memory.limit_in_bytes", "5000\n");
  add_file("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n");
  EXPECT_EQ(obtainable(), 4000);
}

TEST_F(MemoryLimitOnCpu, SlowALimitOnAddressSpaceLeadsToStripes) {
  const std::string image = add_image("large.pgm", cv::repeat(photograph(), 12, 9));
  const auto extract_under = [&](const std::string& limit) {
    const Outcome outcome =
        run_command({"prlimit", "--as=" + limit, built_program(), "extract", image, "-o",
                     *this / limit, "--device=cpu", "--threads=2"});
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return read_file(*this / limit + "/large.pgm.npy");
  };
  // The whole image needs over 2 GB.
  EXPECT_TRUE(extract_under("1800000000") == extract_under("unlimited"));
}

}  // namespace
}  // namespace cudasift::test
