#pragma once

// Comparisons of features, for EXPECT_TRUE, and matchers for errors.

#include <ostream>
#include <string>

#include <gmock/gmock.h>

#include <cudasift/error.hpp>
#include <cudasift/features.hpp>
#include <cudasift/options.hpp>

#include "bench/parity.hpp"

namespace cudasift {

/// Bit for bit.
bool operator==(const Keypoint& a, const Keypoint& b);
std::ostream& operator<<(std::ostream& stream, const Keypoint& keypoint);
std::ostream& operator<<(std::ostream& stream, const Options& options);

namespace demo {
std::ostream& operator<<(std::ostream& stream, const Parity& parity);
}

namespace test {

/// The same rows in the same order.
testing::AssertionResult same_bytes(const Features& actual, const Features& expected);

/// Parity as bench/parity.hpp defines it.
testing::AssertionResult has_parity(const Features& actual, const Features& reference);

/// Matches a callable that throws `Exception` with each of `parts` in its message.
template <class Exception = InvalidArgument, class... Parts>
auto throws_naming(const Parts&... parts) {
  return testing::ThrowsMessage<Exception>(testing::AllOf(testing::HasSubstr(parts)...));
}

}  // namespace test
}  // namespace cudasift
