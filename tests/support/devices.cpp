#include "support/devices.hpp"

#include <cstdlib>
#include <string_view>

namespace cudasift::test {

void skip_without_gpu() {
  if (!cuda_devices().empty()) return;
  const char* required = std::getenv("CUDASIFT_REQUIRE_GPU");
  if (required != nullptr && std::string_view(required) == "1") {
    FAIL() << "no GPU, and CUDASIFT_REQUIRE_GPU is 1";
  }
  GTEST_SKIP() << "no GPU";
}

ScopedVariable::ScopedVariable(const char* name, const char* value) : name_(name) {
  if (const char* previous = std::getenv(name)) previous_ = previous;
  setenv(name, value, 1);
}

ScopedVariable::~ScopedVariable() {
  if (previous_) {
    setenv(name_, previous_->c_str(), 1);
  } else {
    unsetenv(name_);
  }
}

}  // namespace cudasift::test
