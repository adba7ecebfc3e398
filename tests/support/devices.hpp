#pragma once

// Fixtures that choose the device. A test that needs an absent GPU is skipped, or fails if the
// variable CUDASIFT_REQUIRE_GPU is 1.
//
// A test whose name starts with "Slow" is left out under compute-sanitizer: so name those that
// take long, hold a stream, measure or fill memory, or provoke a CUDA error. A suite whose name
// holds "MemoryUse" has the card to itself; the others run beside other processes.

#include <optional>
#include <string>

#include <gtest/gtest.h>

#include <cudasift/device.hpp>

namespace cudasift::test {

/// Call from SetUp.
void skip_without_gpu();

/// For TEST_F.
class OnGpu : public testing::Test {
 protected:
  void SetUp() override { skip_without_gpu(); }
  static Device device() { return Device::cuda(); }
};

/// For TEST_P, through CUDASIFT_SUITE_ON_EACH_DEVICE.
class OnEachDevice : public testing::TestWithParam<const char*> {
 protected:
  void SetUp() override {
    if (device().is_cuda()) skip_without_gpu();
  }
  static Device device() { return Device::parse(GetParam()); }
};

/// Sets an environment variable for its own lifetime.
class ScopedVariable {
 public:
  ScopedVariable(const char* name, const char* value);
  ScopedVariable(const ScopedVariable&) = delete;
  ScopedVariable& operator=(const ScopedVariable&) = delete;
  ~ScopedVariable();

 private:
  const char* name_;
  std::optional<std::string> previous_;
};

}  // namespace cudasift::test

/// Runs each TEST_P of `Suite`, an OnEachDevice, as Suite.Name/cpu and as Suite.Name/cuda.
#define CUDASIFT_SUITE_ON_EACH_DEVICE(Suite)                        \
  INSTANTIATE_TEST_SUITE_P(, Suite, testing::Values("cpu", "cuda"), \
                           [](const auto& instance) { return std::string(instance.param); })
