#include <cudasift/extractor.hpp>

#include <climits>

#include "core/arena.hpp"
#include "core/engine.hpp"
#include "core/require.hpp"

namespace cudasift {
namespace {

int checked_capacity(const sift::Plan& plan, int capacity) {
  require(capacity >= 0, "capacity is ", capacity, "; it must be 0 or more");
  return capacity > 0 ? capacity : sift::capacity_for(plan);
}

void check_rows(const FeaturesView& view, Device device, const char* argument) {
  constexpr std::size_t kDescriptorAlignment = 16;
  require(view.capacity >= 0, argument, ".capacity is ", view.capacity, "; it must be 0 or more");
  require(view.keypoints != nullptr || view.capacity == 0, argument, ".keypoints is null");
  require(is_aligned(view.keypoints, alignof(Keypoint)), argument, ".keypoints is not aligned");
  require(is_aligned(view.counts, alignof(FeatureCounts)), argument, ".counts is not aligned");
  require(is_aligned(view.descriptors, kDescriptorAlignment), argument,
          ".descriptors is not aligned to ", kDescriptorAlignment, " bytes");
  require_readable(device, view.memory, argument);
}

}  // namespace

struct Extractor::State : Engine {
  using Engine::Engine;

  Job job(const ImageView& image, const MaskView& mask) const {
    return make_job(options(), device(), image, mask);
  }
};

Extractor::Extractor(const Options& options, Device device)
    : state_(std::make_unique<State>(options, device)) {}

Extractor::Extractor(Extractor&&) noexcept = default;
Extractor& Extractor::operator=(Extractor&&) noexcept = default;
Extractor::~Extractor() = default;

const Options& Extractor::options() const noexcept { return state_->options(); }
Device Extractor::device() const noexcept { return state_->device(); }

void Extractor::reserve(int width, int height, int capacity) {
  const sift::Plan plan = make_plan(options(), width, height);
  state_->reserve(plan, checked_capacity(plan, capacity));
}

void Extractor::reserve(int width, int height, int capacity, void* workspace, std::size_t bytes) {
  const sift::Plan plan = make_plan(options(), width, height);
  state_->adopt(plan, checked_capacity(plan, capacity), workspace, bytes);
}

std::size_t Extractor::workspace_bytes(int width, int height, int capacity) const {
  const sift::Plan plan = make_plan(options(), width, height);
  return state_->workspace_bytes(plan, checked_capacity(plan, capacity));
}

Features Extractor::extract(const ImageView& image, Stream stream) {
  return extract(image, MaskView(), stream);
}

Features Extractor::extract(const ImageView& image, const MaskView& mask, Stream stream) {
  return state_->extract(state_->job(image, mask), true, stream);
}

std::vector<Keypoint> Extractor::detect(const ImageView& image, Stream stream) {
  return detect(image, MaskView(), stream);
}

std::vector<Keypoint> Extractor::detect(const ImageView& image, const MaskView& mask,
                                        Stream stream) {
  return state_->extract(state_->job(image, mask), false, stream).keypoints;
}

std::vector<Descriptor> Extractor::describe(const ImageView& image,
                                            const std::vector<Keypoint>& keypoints, Stream stream) {
  require(keypoints.size() <= INT_MAX, "keypoints has ", keypoints.size(), " rows; the limit is ",
          INT_MAX);
  const Job job = state_->job(image, {});
  if (keypoints.empty()) return {};
  return state_->describe(job, keypoints, stream);
}

void Extractor::extract_async(const ImageView& image, const FeaturesView& output, Stream stream) {
  extract_async(image, MaskView(), output, stream);
}

void Extractor::extract_async(const ImageView& image, const MaskView& mask,
                              const FeaturesView& output, Stream stream) {
  check_rows(output, device(), "output");
  require(output.counts != nullptr, "output.counts is null");
  state_->extract_async(state_->job(image, mask), output, stream);
}

void Extractor::describe_async(const ImageView& image, const FeaturesView& features,
                               Stream stream) {
  check_rows(features, device(), "features");
  require(features.descriptors != nullptr || features.capacity == 0,
          "features.descriptors is null");
  state_->describe_async(state_->job(image, {}), features, stream);
}

}  // namespace cudasift
