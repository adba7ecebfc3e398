#include "extract/stages.hpp"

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

  void enqueue_extract(const std::vector<PlacedJob>& jobs, const Call& call) override {
    for (auto first = jobs.begin(); first != jobs.end();) {
      // As many as the tables of one launch hold.
      auto end = first + 1;
      for (int sizes = 1; end != jobs.end() && end - first < kMostImages; ++end) {
        if (!sift::have_one_size(end[-1].job.plan, end->job.plan) && ++sizes > kMostSizes) break;
      }
      Work work = make_work(call);
      for (; first != end; ++first) add(work, first->job, first->room).output = first->output;
      detect(work);
      describe(work);
    }
  }

  void enqueue_describe(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    const Work work = make_work(job, room, call);
    make_pyramid(work);
    describe(work, features, 0, {nullptr, features.descriptors, nullptr, features.capacity});
  }

  FeatureCounts append_to_host(const Job& job, Room room, Features& features,
                               const Call& call) override {
    Work work = make_work(job, room, call);
    detect(work);
    hand_on_base(work, job);
    return delivery_.append_listed(work, job.with_descriptors, features);
  }

  FeatureCounts extract_to_device(const Job& job, Room room, const FeaturesAllocator& allocate,
                                  const Call& call) override {
    Work work = make_work(job, room, call);
    detect(work);
    const FeatureCounts counts = delivery_.allocate_listed(work, job.with_descriptors, allocate);
    call.wait();
    return counts;
  }

  void describe_on_host(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    const Work work = make_work(job, room, call);
    make_pyramid(work);
    hand_on_base(work, job);
    delivery_.describe_given(work, features);
  }

 private:
  Work make_work(const Call& call) const {
    Card card = card_;
    card.can_chain = card.can_chain && !call.is_captured();
    return {card, call.stream(), {}};
  }

  Work make_work(const Job& job, Room room, const Call& call) const {
    Work work = make_work(call);
    add(work, job, room);
    return work;
  }

  // Starts to copy the job's pixels if they are on the host.
  static ImageWork& add(Work& work, const Job& job, Room room) {
    ImageWork& added =
        work.images.emplace_back(ImageWork{job.plan, {job.plan, room.capacity, room.memory}});
    const ImageView& image = job.image;
    const Range rows = job.plan.source_rows;
    added.mask = job.mask;
    added.image = is_on_host(image.memory) ? staged(image, sift::row_bytes(image), rows,
                                                    added.arrays.staged_image, work.stream)
                                           : image;
    // A stripe's copy lacks some rows, so its levels come from the image itself.
    const bool is_stripe = rows.size() < image.height;
    if (!sift::needs_levels(image) || (is_stripe && image.memory == Memory::host)) {
      added.levels = sift::levels_on_host(image);
    } else {
      added.probed = is_stripe ? image : added.image;
    }
    return added;
  }

  void make_pyramid(const Work& work) const {
    convert(work);
    build_pyramid(work, filters_, tables_.as<TableEntry>());
  }

  // A stripe writes its share of the next octave's base.
  static void hand_on_base(const Work& work, const Job& job) {
    if (job.next_base == nullptr) return;
    const sift::Plane base = job.plan.level(work.images[0].arrays.pyramid, job.plan.built.end, 0);
    const Range rows = job.plan.next_base_rows();
    const std::size_t row_bytes = base.width * sizeof(float);
    copy_pitched(job.next_base + std::ptrdiff_t{rows.begin} * base.width, row_bytes,
                 base.row(rows.begin), base.pitch * sizeof(float), row_bytes, rows.size(),
                 work.stream);
  }

  void detect(Work& work) const {
    make_pyramid(work);
    // Only now is there room for the masks.
    for (ImageWork& image : work.images) {
      if (image.mask.data == nullptr || !is_on_host(image.mask.memory)) continue;
      image.mask = staged(image.mask, image.mask.width, image.plan.mask_rows(),
                          image.arrays.staged_mask, work.stream);
    }
    find_extrema(work);
    if (!work.images[0].plan.options.upright) orient(work);
    list_keypoints(work);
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
