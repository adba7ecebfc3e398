#include "extract/stages.hpp"

#include <climits>

#include "extract/cuda/delivery.hpp"
#include "extract/cuda/kernels.hpp"
#include "extract/sift/levels.hpp"

namespace cudasift::gpu {
namespace {

Card load_kernels(int device) {
  const Card card = load_pyramid(device);
  load_convert();
  load_extrema();
  load_orient();
  load_keypoints();
  load_describe();
  return card;
}

void copy_pitched(void* target, std::size_t target_pitch, const void* source,
                  std::size_t source_pitch, std::size_t row_bytes, std::size_t rows,
                  cudaStream_t stream) {
  if (target_pitch == row_bytes && source_pitch == row_bytes) {
    enqueue_copy(target, source, row_bytes * rows, stream);
  } else {
    CUDASIFT_CHECK(cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, row_bytes, rows,
                                     cudaMemcpyDefault, stream));
  }
}

// Copies some rows of an image or a mask to `staging`, and returns the view that finds them there.
template <class View>
View staged(View view, std::size_t row_bytes, Range rows, void* staging, cudaStream_t stream) {
  const auto* first = reinterpret_cast<const std::byte*>(view.data) + rows.begin * view.pitch;
  copy_pitched(staging, row_bytes, first, view.pitch, row_bytes, rows.size(), stream);
  view.data = reinterpret_cast<decltype(view.data)>(static_cast<std::byte*>(staging) -
                                                    rows.begin * row_bytes);
  view.pitch = row_bytes;
  return view;
}

bool is_on_host(Memory memory) { return memory == Memory::host || memory == Memory::pinned; }

class CudaStages final : public Stages {
 public:
  CudaStages(const Options& options, Device device)
      : card_(load_kernels(device.index())), delivery_(device) {
    const FilterTables tables(options);
    filters_ = tables.filters;
    tables_ = Buffer(tables.entries.size() * sizeof(TableEntry), device);
    tables_.write(tables.entries.data(), tables_.size(), 0, DeviceStream(device));
  }

  std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const override {
    return DeviceArrays(plan, capacity, nullptr).bytes;
  }

  void enqueue_extract(const Job& job, Room room, const FeaturesView& output,
                       const Call& call) override {
    const ImageWork work = make_work(job, room, call);
    detect(work, job, output.capacity);
    describe(work, work.arrays.listed(), 0, output);
  }

  void enqueue_describe(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    const ImageWork work = make_work(job, room, call);
    make_pyramid(work, job);
    describe(work, features, 0, {nullptr, features.descriptors, nullptr, features.capacity});
  }

  FeatureCounts append_to_host(const Job& job, Room room, Features& features,
                               const Call& call) override {
    const ImageWork work = make_work(job, room, call);
    detect(work, job, INT_MAX);
    return delivery_.append_listed(work, job.with_descriptors, features);
  }

  FeatureCounts extract_to_device(const Job& job, Room room, const FeaturesAllocator& allocate,
                                  const Call& call) override {
    const ImageWork work = make_work(job, room, call);
    detect(work, job, INT_MAX);
    const FeatureCounts counts = delivery_.allocate_listed(work, job.with_descriptors, allocate);
    call.wait();
    return counts;
  }

  void describe_on_host(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    const ImageWork work = make_work(job, room, call);
    make_pyramid(work, job);
    delivery_.describe_given(work, features);
  }

 private:
  ImageWork make_work(const Job& job, Room room, const Call& call) const {
    Card card = card_;
    card.can_chain = card.can_chain && !call.is_captured();
    return {card, job.plan, DeviceArrays(job.plan, room.capacity, room.memory), call.stream()};
  }

  static void make_source(const ImageWork& work, const ImageView& image) {
    const Range rows = work.plan.source_rows;
    const ImageView readable =
        is_on_host(image.memory)
            ? staged(image, sift::row_bytes(image), rows, work.arrays.staged_image, work.stream)
            : image;
    // A stripe's copy lacks some rows, so its levels come from the image itself.
    const bool is_stripe = rows.size() < image.height;
    if (!sift::needs_levels(image) || (is_stripe && image.memory == Memory::host)) {
      return convert(work, readable, sift::levels_on_host(image), nullptr);
    }
    convert(work, readable, {}, find_levels(work, is_stripe ? image : readable));
  }

  void make_pyramid(const ImageWork& work, const Job& job) const {
    const sift::Plan& plan = job.plan;
    make_source(work, job.image);
    build_pyramid(work, filters_, tables_.as<TableEntry>());
    if (job.next_base == nullptr) return;
    const sift::Plane base = plan.level(work.arrays.pyramid, plan.built.end, 0);
    const Range rows = plan.next_base_rows();
    const std::size_t row_bytes = base.width * sizeof(float);
    copy_pitched(job.next_base + std::ptrdiff_t{rows.begin} * base.width, row_bytes,
                 base.row(rows.begin), base.pitch * sizeof(float), row_bytes, rows.size(),
                 work.stream);
  }

  void detect(const ImageWork& work, const Job& job, int output_rows) const {
    const bool stage_mask = job.mask.data != nullptr && is_on_host(job.mask.memory);
    make_pyramid(work, job);
    find_extrema(work, stage_mask ? staged(job.mask, job.mask.width, job.plan.mask_rows(),
                                           work.arrays.staged_mask, work.stream)
                                  : job.mask);
    if (!job.plan.options.upright) orient(work);
    list_keypoints(work, output_rows);
  }

  Card card_;
  TileFilters filters_{};
  Buffer tables_;
  Delivery delivery_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Options& options, int device) {
  require_device(device);
  const DeviceScope scope(device);
  return std::make_unique<CudaStages>(options, Device::cuda(device));
}

}  // namespace cudasift::gpu
