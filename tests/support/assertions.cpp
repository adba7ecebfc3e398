#include "support/assertions.hpp"

#include <bit>
#include <cstring>

namespace cudasift {

bool operator==(const Keypoint& a, const Keypoint& b) {
  // NOLINTNEXTLINE(bugprone-suspicious-memory-comparison): the bits are what is promised.
  return std::memcmp(&a, &b, sizeof a) == 0;
}

std::ostream& operator<<(std::ostream& stream, const Keypoint& keypoint) {
  return stream << '(' << keypoint.x << ", " << keypoint.y << ") size " << keypoint.size
                << " angle " << keypoint.angle << " response " << keypoint.response << " octave "
                << keypoint.octave;
}

std::ostream& operator<<(std::ostream& stream, const Options& options) {
  return stream << options.layers << " layers, sigma " << options.sigma << ", contrast "
                << options.contrast_threshold << ", edge " << options.edge_threshold << ", cap "
                << options.max_features << (options.keep == Keep::largest ? " largest" : "")
                << (options.double_image ? "" : ", undoubled")
                << (options.upright ? ", upright" : "")
                << (options.one_per_pixel ? ", one a pixel" : "")
                << (options.root_sift ? ", root" : "") << (options.pooling ? ", pooling" : "")
                << (options.affine_shapes ? ", shapes" : "") << (options.tilts ? ", tilts" : "");
}

std::ostream& demo::operator<<(std::ostream& stream, const Parity& parity) {
  return stream << 100 * parity.paired << "% pair up, " << 100 * parity.alike
                << "% of pairs have like descriptors";
}

namespace test {

testing::AssertionResult same_bytes(const Features& actual, const Features& expected) {
  if (actual.size() != expected.size() ||
      actual.descriptors.size() != expected.descriptors.size() ||
      actual.shapes.size() != expected.shapes.size()) {
    return testing::AssertionFailure()
           << actual.size() << " keypoints, " << actual.descriptors.size() << " descriptors and "
           << actual.shapes.size() << " shapes, not " << expected.size() << ", "
           << expected.descriptors.size() << " and " << expected.shapes.size();
  }
  for (std::size_t row = 0; row < actual.size(); ++row) {
    if (!(actual.keypoints[row] == expected.keypoints[row])) {
      return testing::AssertionFailure() << "keypoint " << row << " is " << actual.keypoints[row]
                                         << ", not " << expected.keypoints[row];
    }
    if (!actual.descriptors.empty() && actual.descriptors[row] != expected.descriptors[row]) {
      return testing::AssertionFailure()
             << "descriptor " << row << " differs, at " << actual.keypoints[row];
    }
    using Bits = std::array<std::uint32_t, 4>;
    if (!actual.shapes.empty() &&
        std::bit_cast<Bits>(actual.shapes[row]) != std::bit_cast<Bits>(expected.shapes[row])) {
      return testing::AssertionFailure()
             << "shape " << row << " differs, at " << actual.keypoints[row];
    }
  }
  return testing::AssertionSuccess() << "the same " << actual.size() << " features";
}

testing::AssertionResult has_parity(const Features& actual, const Features& reference) {
  const demo::Parity parity = demo::measure_parity(actual, reference);
  return testing::AssertionResult(parity.holds())
         << actual.size() << " features against " << reference.size() << ": " << parity;
}

}  // namespace test
}  // namespace cudasift
