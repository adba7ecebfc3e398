#include <cudasift/features.hpp>

#include <algorithm>

#include "base/require.hpp"
#include "extract/views.hpp"
#include "runtime/copy.hpp"
#include "runtime/headed_buffer.hpp"

namespace cudasift {
namespace {

// One allocation holds the counts, the descriptors, the keypoints and the shapes.
constexpr std::size_t kDescriptorsOffset = kHeaderBytes;

std::size_t keypoints_offset(int capacity) {
  return kDescriptorsOffset + capacity * sizeof(Descriptor);
}

std::size_t shapes_offset(int capacity) {
  return keypoints_offset(capacity) + capacity * sizeof(Keypoint);
}

}  // namespace

DeviceFeatures::DeviceFeatures(int capacity, Device device, Memory memory) : capacity_(capacity) {
  require(capacity >= 0, "capacity is ", capacity, "; it must be 0 or more");
  buffer_ = make_headed_buffer<FeatureCounts>(
      capacity * (sizeof(Descriptor) + sizeof(Keypoint) + sizeof(Shape)), device, memory);
}

FeaturesView DeviceFeatures::view() const noexcept {
  auto* base = buffer_.as<std::byte>();
  if (base == nullptr) return {};
  return {reinterpret_cast<Keypoint*>(base + keypoints_offset(capacity_)),
          reinterpret_cast<Descriptor*>(base + kDescriptorsOffset),
          buffer_.as<FeatureCounts>(),
          capacity_,
          buffer_.memory(),
          false,
          nullptr,
          reinterpret_cast<Shape*>(base + shapes_offset(capacity_)),
          recipe_.get()};
}

FeatureCounts DeviceFeatures::counts(Stream stream) const {
  FeatureCounts counts;
  buffer_.read(&counts, sizeof counts, 0, stream);
  return counts;
}

Features DeviceFeatures::download(Stream stream) const {
  const FeatureCounts written = counts(stream);
  if (written.status == Status::overflow) {
    throw Error(concat("the image has at least ", written.found,
                       " features, more than the capacity given to reserve"));
  }
  const std::size_t rows = written.count;
  Features features{std::vector<Keypoint>(rows), std::vector<Descriptor>(rows)};
  buffer_.read(features.keypoints.data(), rows * sizeof(Keypoint), keypoints_offset(capacity_),
               stream);
  buffer_.read(features.descriptors.data(), rows * sizeof(Descriptor), kDescriptorsOffset, stream);
  features.recipe = *recipe_;
  if (recipe_->has_shapes) {
    features.shapes.resize(rows);
    buffer_.read(features.shapes.data(), rows * sizeof(Shape), shapes_offset(capacity_), stream);
  }
  return features;
}

void DeviceFeatures::upload(const Features& features, Stream stream) {
  const std::size_t rows = features.size();
  require(rows <= static_cast<std::size_t>(capacity_), "features has ", rows,
          " rows; the capacity is ", capacity_);
  require(features.descriptors.empty() || features.descriptors.size() == rows, "features has ",
          rows, " keypoints and ", features.descriptors.size(), " descriptors");
  require(features.shapes.empty() || features.shapes.size() == rows, "features has ", rows,
          " keypoints and ", features.shapes.size(), " shapes");
  cudasift::upload(features, view(), device(), stream);
  *recipe_ = features.recipe;
  recipe_->has_shapes = !features.shapes.empty();
}

void append(Features& features, const Features& more) {
  features.keypoints.append_range(more.keypoints);
  features.descriptors.append_range(more.descriptors);
  features.shapes.append_range(more.shapes);
}

void upload(const Features& features, const FeaturesView& view, Device device, Stream stream) {
  const int rows = static_cast<int>(features.size());
  const FeatureCounts counts{rows, rows, Status::complete};
  if (view.counts != nullptr) copy_rows(view.counts, &counts, 1, device, stream);
  if (view.keypoints != nullptr)
    copy_rows(view.keypoints, features.keypoints.data(), rows, device, stream);
  if (view.shapes != nullptr && !features.shapes.empty())
    copy_rows(view.shapes, features.shapes.data(), rows, device, stream);
  const std::vector<Descriptor>& bytes = features.descriptors;
  if (view.descriptors != nullptr)
    copy_rows(view.descriptors, bytes.data(), bytes.size(), device, stream);
  if (view.float_descriptors == nullptr) return;
  std::vector<FloatDescriptor> floats(bytes.size());
  std::ranges::transform(bytes, floats.begin(), to_floats);
  copy_rows(view.float_descriptors, floats.data(), floats.size(), device, stream);
}

}  // namespace cudasift
