#include <cudasift/pairs.hpp>

#include "base/rows.hpp"
#include "extract/views.hpp"
#include "runtime/copy.hpp"
#include "runtime/headed_buffer.hpp"

namespace cudasift {

FeaturesView FeatureSetsView::operator[](int set) const {
  require(set >= 0 && set < size, "set is ", set, "; there are ", size);
  const auto at = [](auto* array, std::size_t index) {
    return array != nullptr ? array + index : nullptr;
  };
  const std::size_t first = static_cast<std::size_t>(set) * capacity;
  return {at(keypoints, first),
          at(descriptors, first),
          at(counts, set),
          capacity,
          memory,
          false,
          nullptr,
          nullptr,
          recipe};
}

namespace {

// Each set has its counts and its camera in the buffer's head, which starts as zeros.
std::size_t head_bytes(int size) {
  return round_up(size * (sizeof(FeatureCounts) + sizeof(Camera)), kAlignment);
}

}  // namespace

DeviceFeatureSets::DeviceFeatureSets(int size, int capacity, Device device, Memory memory) {
  const std::size_t rows = static_cast<std::size_t>(checked_rows(size, "a list of sets")) *
                           checked_rows(capacity, "a set");
  buffer_ = make_zero_headed_buffer(head_bytes(size),
                                    rows * (sizeof(Descriptor) + sizeof(Keypoint)), device, memory);
  auto* descriptors = reinterpret_cast<Descriptor*>(buffer_.as<std::byte>() + head_bytes(size));
  view_ = {reinterpret_cast<Keypoint*>(descriptors + rows),
           descriptors,
           buffer_.as<FeatureCounts>(),
           capacity,
           size,
           buffer_.memory(),
           nullptr,
           recipe_.get()};
}

void DeviceFeatureSets::upload(int set, const Features& features, Stream stream) {
  require(features.size() <= static_cast<std::size_t>(view_.capacity), "features has ",
          features.size(), " rows; the capacity is ", view_.capacity);
  require(features.descriptors.empty() || features.descriptors.size() == features.size(),
          "features has ", features.size(), " keypoints and ", features.descriptors.size(),
          " descriptors");
  require_one_kind(features.recipe, "features", *recipe_, "an earlier set");
  cudasift::upload(features, view()[set], buffer_.device(), stream);
  if (features.recipe.kind != DescriptorKind::unknown) recipe_->kind = features.recipe.kind;
  if (features.recipe.has_twins) recipe_->has_twins = true;
}

void DeviceFeatureSets::set_camera(int set, const Camera& camera, Stream stream) {
  require(set >= 0 && set < view().size, "set is ", set, "; there are ", view().size);
  camera.validate();
  auto* cameras = reinterpret_cast<Camera*>(view_.counts + view_.size);
  copy_rows(cameras + set, &camera, 1, buffer_.device(), stream);
  view_.cameras = cameras;
}

}  // namespace cudasift
