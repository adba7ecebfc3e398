#include "python/resident_extractor.hpp"

#include <algorithm>

#include "core/gpu.hpp"
#include "core/job.hpp"
#include "core/memory_limit.hpp"
#include "python/streams.hpp"

namespace cudasift::python {

int default_capacity(int width, int height) {
  return sift::capacity_for(make_plan({}, width, height));
}

ResidentExtractor::ResidentExtractor(const Options& options, Device device)
    : Extractor(options, device),
      limit_(memory_limit(options, device)),
      counts_(sizeof(FeatureCounts), device, Memory::pinned) {}

void ResidentExtractor::reserve_for(const ImageView& image, int rows) {
  reserve(image.width, image.height, capacity_for(image, rows));
}

void ResidentExtractor::extract_into(const ImageView& image, const MaskView& mask, bool described,
                                     const Allocate& allocate, Stream stream) {
  const int count = start(image, mask, described, stream);
  const FeaturesView found = room_for(count);
  const FeaturesView output = allocate(count);
  const int gpu = device().index();
  if (described) {
    enqueue_copy(output.descriptors, found.descriptors, count * sizeof(Descriptor), gpu, stream);
  }
  gpu::copy(output.keypoints, found.keypoints, count * sizeof(Keypoint), gpu, stream);
}

int ResidentExtractor::start(const ImageView& image, const MaskView& mask, bool described,
                             Stream stream) {
  const int capacity = capacity_for(image, 0);
  if (workspace_bytes(image.width, image.height, capacity) <= limit_) {
    reserve_for(image, 0);
    FeaturesView output = room_for(capacity);
    if (!described) output.descriptors = nullptr;
    const FeatureCounts counts = try_enqueued(image, mask, output, stream);
    if (counts.status == Status::complete) return counts.count;
    // After an overflow, `found` may count extrema, which become more features.
    densest_ = std::max(densest_, counts.found + counts.found / 2);
  }
  // Only the library's own waiting call grows its lists and splits an image into stripes.
  const Features features =
      described ? extract(image, mask, stream) : Features{detect(image, mask, stream), {}};
  const int count = static_cast<int>(features.size());
  room_for(count).upload(features, stream);
  return count;
}

// The counts reach pinned memory before the descriptors are made, which hides the time that
// Python takes to allocate the result.
FeatureCounts ResidentExtractor::try_enqueued(const ImageView& image, const MaskView& mask,
                                              FeaturesView output, Stream stream) {
  constexpr FeatureCounts kUnwritten{-1, -1, Status{-1}};
  output.counts = counts_.as<FeatureCounts>();
  *output.counts = kUnwritten;
  extract_async(image, mask, output, stream);
  const volatile FeatureCounts& counts = *output.counts;
  spin_until(device().index(), stream, [&] {
    return counts.count != kUnwritten.count && counts.found != kUnwritten.found &&
           counts.status != kUnwritten.status;
  });
  return {counts.count, counts.found, counts.status};
}

int ResidentExtractor::capacity_for(const ImageView& image, int rows) const {
  return std::max({default_capacity(image.width, image.height), densest_, rows});
}

DeviceFeatures& ResidentExtractor::room_for(int rows) {
  if (!result_ || result_->capacity() < rows) result_.emplace(rows, device());
  return *result_;
}

}  // namespace cudasift::python
