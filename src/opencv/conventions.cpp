#include "opencv/conventions.hpp"

#include <algorithm>
#include <climits>
#include <cmath>

#include "base/require.hpp"

namespace cudasift::opencv {
namespace {

// OpenCV halves the doubled image's coordinates, which leaves them this much too large.
constexpr float kDoublingShift = 0.25F;
// Rows beyond the cap, for those that tie with the last: mostly one extremum's other angles.
constexpr int kRoomForTies = 32;

void shift(std::vector<Keypoint>& keypoints, float by) {
  for (Keypoint& keypoint : keypoints) {
    keypoint.x += by;
    keypoint.y += by;
  }
}

template <class Predicate>
void keep_if(Features& features, Predicate passes) {
  const bool described = !features.descriptors.empty();
  std::size_t kept = 0;
  for (std::size_t row = 0; row < features.size(); ++row) {
    if (!passes(features.keypoints[row])) continue;
    features.keypoints[kept] = features.keypoints[row];
    if (described) features.descriptors[kept] = features.descriptors[row];
    ++kept;
  }
  features.keypoints.resize(kept);
  if (described) features.descriptors.resize(kept);
}

// Keeps the `count` strongest, and all that tie with the last of them.
void keep_strongest(Features& features, int count) {
  if (count <= 0 || features.size() <= static_cast<std::size_t>(count)) return;
  std::vector<float> responses;
  responses.reserve(features.size());
  for (const Keypoint& keypoint : features.keypoints) responses.push_back(keypoint.response);
  const auto last = responses.end() - count;
  std::nth_element(responses.begin(), last, responses.end());
  keep_if(features, [&](const Keypoint& keypoint) { return keypoint.response >= *last; });
}

void keep_on_mask(Features& features, const MaskView& mask) {
  if (mask.data == nullptr) return;
  const auto pixel = [](float at) { return static_cast<std::size_t>(std::floor(at + 0.5F)); };
  keep_if(features, [&](const Keypoint& keypoint) {
    return mask.data[pixel(keypoint.y) * mask.pitch + pixel(keypoint.x)] != 0;
  });
}

}  // namespace

int ConventionalSift::cap_with_room_for_ties() const {
  const int wanted = parameters_.nfeatures;
  return wanted > 0 && wanted <= INT_MAX - kRoomForTies ? wanted + kRoomForTies : 0;
}

Extractor& ConventionalSift::extractor(bool doubled, int cap) {
  Options options = parameters_.options();
  options.double_image = doubled;
  options.max_features = cap;
  return extractors_.try_emplace({doubled, cap}, options, parameters_.device).first->second;
}

Features ConventionalSift::find(const ImageView& image, const MaskView& mask, bool described) {
  require(mask.data == nullptr || (mask.width >= image.width && mask.height >= image.height),
          "mask is ", mask.width, "x", mask.height, "; the image is ", image.width, "x",
          image.height);
  const auto strongest = [&](int cap) {
    Extractor& sift = extractor(true, cap);
    Features features = described ? sift.extract(image) : Features{sift.detect(image), {}};
    keep_strongest(features, parameters_.nfeatures);
    return features;
  };
  const int cap = cap_with_room_for_ties();
  Features features = strongest(cap);
  // Ties fill all the room, as in a drawn pattern, so there may be more of them.
  if (cap > 0 && features.size() == static_cast<std::size_t>(cap)) features = strongest(0);
  shift(features.keypoints, kDoublingShift);
  keep_on_mask(features, mask);
  return features;
}

std::vector<Descriptor> ConventionalSift::describe(const ImageView& image,
                                                   std::vector<Keypoint> keypoints) {
  // To OpenCV a packed 0 is octave 0, layer 0; to Extractor it names no level. Neither reads
  // this.
  constexpr int kOffsetBit = 1 << 16;
  bool doubled = false;
  for (Keypoint& keypoint : keypoints) {
    const auto octave = static_cast<std::int8_t>(keypoint.octave & 0xFF);
    const int layer = keypoint.octave >> 8 & 0xFF;
    require(octave >= -1 && layer <= parameters_.layers + 2, "keypoint ",
            &keypoint - keypoints.data(), " is in octave ", +octave, ", layer ", layer,
            ", which does not exist");
    doubled = doubled || octave == -1;
    keypoint.octave |= kOffsetBit;
  }
  if (keypoints.empty()) return {};
  if (doubled) shift(keypoints, -kDoublingShift);
  return extractor(doubled, cap_with_room_for_ties()).describe(image, keypoints);
}

}  // namespace cudasift::opencv
