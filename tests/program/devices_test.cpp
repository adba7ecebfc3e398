#include <gmock/gmock.h>

#include "support/devices.hpp"
#include "support/program.hpp"

namespace cudasift::test {
namespace {

using testing::HasSubstr;

using DevicesCommand = OnEachDevice;
CUDASIFT_SUITE_ON_EACH_DEVICE(DevicesCommand);

TEST_P(DevicesCommand, ListsTheDevice) {
  const Outcome outcome = run_program({"devices"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr(device().to_string() + " ("));
  EXPECT_THAT(outcome.out, HasSubstr(device_info(device()).name));
}

TEST(HiddenGpus, LeaveTheCpu) {
  const ScopedVariable hidden("CUDA_VISIBLE_DEVICES", "");
  const Outcome outcome = run_program({"devices"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_THAT(outcome.out, HasSubstr("No GPU"));
  EXPECT_THAT(outcome.out, HasSubstr("auto takes cpu"));
}

}  // namespace
}  // namespace cudasift::test
