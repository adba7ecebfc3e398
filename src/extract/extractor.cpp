#include <cudasift/extractor.hpp>

#include <algorithm>
#include <climits>

#include "base/require.hpp"
#include "extract/bounded_extractor.hpp"

namespace cudasift {
namespace {

int checked_capacity(const sift::Plan& plan, int capacity) {
  require(capacity >= 0, "capacity is ", capacity, "; it must be 0 or more");
  return capacity > 0 ? capacity : sift::capacity_for(plan);
}

void add_job(std::vector<Job>& jobs, const Options& options, const ImageView& image,
             const MaskView& mask, std::size_t batch_size) {
  try {
    jobs.push_back(make_job(options, image, mask));
  } catch (const InvalidArgument& error) {
    if (batch_size == 1) throw;
    throw InvalidArgument(concat("entry ", jobs.size(), " of the batch: ", error.what()));
  }
}

}  // namespace

struct Extractor::State : BoundedExtractor {
  using BoundedExtractor::BoundedExtractor;
};

Extractor::Extractor(const Options& options, Device device)
    : state_(std::make_unique<State>(options, device, State::Role::lone)) {}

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

void Extractor::reserve_batch(const std::vector<ImageSize>& sizes, int capacity) {
  std::vector<sift::Plan> plans;
  plans.reserve(sizes.size());
  int most_features = 0;
  for (const auto& [width, height] : sizes) {
    plans.push_back(make_plan(options(), width, height));
    most_features = std::max(most_features, checked_capacity(plans.back(), capacity));
  }
  state_->reserve_batch(plans, most_features);
}

std::size_t Extractor::workspace_bytes(int width, int height, int capacity) const {
  const sift::Plan plan = make_plan(options(), width, height);
  return state_->workspace_bytes(plan, checked_capacity(plan, capacity));
}

Features Extractor::extract(const ImageView& image, Stream stream) {
  return extract(image, MaskView(), stream);
}

Features Extractor::extract(const ImageView& image, const MaskView& mask, Stream stream) {
  return state_->extract(make_job(options(), image, mask), stream);
}

std::vector<Features> Extractor::extract_batch(const std::vector<ImageView>& images,
                                               const std::vector<MaskView>& masks, Stream stream) {
  require(masks.empty() || masks.size() == images.size(), "the batch has ", images.size(),
          " images and ", masks.size(), " masks");
  std::vector<Job> jobs;
  jobs.reserve(images.size());
  for (const ImageView& image : images)
    add_job(jobs, options(), image, masks.empty() ? MaskView() : masks[jobs.size()], images.size());
  return state_->extract_batch(std::move(jobs), stream);
}

std::vector<Keypoint> Extractor::detect(const ImageView& image, Stream stream) {
  return detect(image, MaskView(), stream);
}

std::vector<Keypoint> Extractor::detect(const ImageView& image, const MaskView& mask,
                                        Stream stream) {
  return state_->extract(make_job(options(), image, mask, false), stream).keypoints;
}

std::vector<Descriptor> Extractor::describe(const ImageView& image,
                                            const std::vector<Keypoint>& keypoints, Stream stream) {
  require(keypoints.size() <= INT_MAX, "keypoints has ", keypoints.size(), " rows; the limit is ",
          INT_MAX);
  return state_->describe(make_job(options(), image), keypoints, stream);
}

void Extractor::extract_into(const ImageView& image, const MaskView& mask, DeviceFeatures& output,
                             Stream stream) {
  const auto grow = [&](int count) {
    if (count > output.capacity()) {
      output = DeviceFeatures(count + count / 4, output.device(), output.view().memory);
    }
    return output.view();
  };
  extract_into(image, mask, grow, stream);
}

void Extractor::extract_into(const ImageView& image, const MaskView& mask,
                             const FeaturesAllocator& allocate, Stream stream) {
  state_->extract_into(make_job(options(), image, mask), allocate, stream);
}

void Extractor::detect_into(const ImageView& image, const MaskView& mask,
                            const FeaturesAllocator& allocate, Stream stream) {
  state_->extract_into(make_job(options(), image, mask, false), allocate, stream);
}

void Extractor::describe_into(const ImageView& image, const FeaturesView& features, Stream stream) {
  state_->describe_into(make_job(options(), image), features, stream);
}

void Extractor::extract_async(const ImageView& image, const FeaturesView& output, Stream stream) {
  extract_async(image, MaskView(), output, stream);
}

void Extractor::extract_async(const ImageView& image, const MaskView& mask,
                              const FeaturesView& output, Stream stream) {
  state_->extract_async({make_job(options(), image, mask)}, {output}, stream);
}

void Extractor::extract_batch_async(const std::vector<BatchEntry>& batch, Stream stream) {
  std::vector<Job> jobs;
  std::vector<FeaturesView> outputs;
  jobs.reserve(batch.size());
  outputs.reserve(batch.size());
  for (const auto& [image, mask, output] : batch) {
    add_job(jobs, options(), image, mask, batch.size());
    outputs.push_back(output);
  }
  state_->extract_async(std::move(jobs), outputs, stream);
}

void Extractor::describe_async(const ImageView& image, const FeaturesView& features,
                               Stream stream) {
  state_->describe_async(make_job(options(), image), features, stream);
}

}  // namespace cudasift
