#include "bench/parity.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace cudasift::demo {
namespace {

constexpr float kPixels = 0.05F;
constexpr float kRelative = 0.01F;
constexpr float kDegrees = 1;
constexpr int kDescriptorSteps = 2;

// The largest difference as a multiple of its tolerance: at most 1 within a pair.
float mismatch(const Keypoint& ours, const Keypoint& reference) {
  if (!std::isfinite(ours.x + ours.y + ours.size + ours.angle + ours.response)) return INFINITY;
  return std::max({std::hypot(ours.x - reference.x, ours.y - reference.y) / kPixels,
                   std::abs(ours.size / reference.size - 1) / kRelative,
                   std::abs(ours.response / reference.response - 1) / kRelative,
                   std::abs(std::remainder(ours.angle - reference.angle, 360.0F)) / kDegrees});
}

bool are_alike(const Descriptor& a, const Descriptor& b) {
  return std::equal(a.begin(), a.end(), b.begin(),
                    [](int x, int y) { return std::abs(x - y) <= kDescriptorSteps; });
}

double share(std::size_t part, std::size_t whole) {
  return whole == 0 ? 1 : static_cast<double>(part) / static_cast<double>(whole);
}

}  // namespace

Parity measure_parity(const Features& ours, const Features& reference) {
  std::multimap<float, std::size_t> unpaired_by_x;
  for (std::size_t row = 0; row < reference.size(); ++row) {
    unpaired_by_x.emplace(reference.keypoints[row].x, row);
  }

  const bool described = !ours.descriptors.empty() && !reference.descriptors.empty();
  std::size_t pairs = 0;
  std::size_t alike = 0;
  for (std::size_t row = 0; row < ours.size(); ++row) {
    const Keypoint& keypoint = ours.keypoints[row];
    auto partner = unpaired_by_x.end();
    float least = 1;
    for (auto candidate = unpaired_by_x.lower_bound(keypoint.x - kPixels);
         candidate != unpaired_by_x.end() && candidate->first <= keypoint.x + kPixels;
         ++candidate) {
      const float difference = mismatch(keypoint, reference.keypoints[candidate->second]);
      if (difference <= least) {
        least = difference;
        partner = candidate;
      }
    }
    if (partner == unpaired_by_x.end()) continue;
    ++pairs;
    if (!described || are_alike(ours.descriptors[row], reference.descriptors[partner->second])) {
      ++alike;
    }
    unpaired_by_x.erase(partner);
  }
  return {share(pairs, std::max(ours.size(), reference.size())), share(alike, pairs)};
}

}  // namespace cudasift::demo
