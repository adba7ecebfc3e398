#include "core/backend.hpp"

#include <array>
#include <climits>

#include "core/gpu.hpp"
#include "core/require.hpp"
#include "cuda/download.hpp"
#include "cuda/stages.hpp"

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

void copy_rows(void* target, std::size_t target_pitch, const void* source, std::size_t source_pitch,
               std::size_t row_bytes, std::size_t rows, cudaStream_t stream) {
  if (target_pitch == row_bytes && source_pitch == row_bytes) {
    CUDASIFT_CHECK(cudaMemcpyAsync(target, source, row_bytes * rows, cudaMemcpyDefault, stream));
  } else {
    CUDASIFT_CHECK(cudaMemcpy2DAsync(target, target_pitch, source, source_pitch, row_bytes, rows,
                                     cudaMemcpyDefault, stream));
  }
}

// Copies some rows of an image or a mask to `staging`, and returns the view that finds them there.
template <class View>
View staged(View view, std::size_t row_bytes, sift::Range rows, void* staging,
            cudaStream_t stream) {
  const auto* first = reinterpret_cast<const std::byte*>(view.data) + rows.begin * view.pitch;
  copy_rows(staging, row_bytes, first, view.pitch, row_bytes, rows.size(), stream);
  view.data = reinterpret_cast<decltype(view.data)>(static_cast<std::byte*>(staging) -
                                                    rows.begin * row_bytes);
  view.pitch = row_bytes;
  return view;
}

class CudaBackend final : public Backend {
 public:
  CudaBackend(const Options& options, int device)
      : device_(device), card_(load_kernels(device)), download_(device) {
    const FilterTables tables(options);
    filters_ = tables.filters;
    tables_ = Buffer(tables.entries.size() * sizeof(TableEntry), Device::cuda(device));
    initialise(tables_.data(), tables.entries.data(), tables_.size(), device);
  }

  std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const override {
    return Workspace(plan, capacity, nullptr).bytes;
  }

  FeatureCounts extract(const Job& job, Room room, bool with_descriptors, Features& features,
                        Stream stream) override {
    const Call call = make_waiting_call(job, room, stream);
    detect(call, job, INT_MAX);
    return download_.append_listed(call, with_descriptors, features);
  }

  void describe(const Job& job, Room room, const FeaturesView& features, Stream stream) override {
    const Call call = make_waiting_call(job, room, stream);
    make_levels(call, job);
    download_.describe_given(call, features);
  }

  void extract_async(const Job& job, Room room, const FeaturesView& output,
                     Stream stream) override {
    require_accessible(output, "output");
    const Call call = make_call(job, room, stream);
    detect(call, job, output.capacity);
    gpu::describe(call, call.workspace.listed(), 0, output);
  }

  void describe_async(const Job& job, Room room, const FeaturesView& features,
                      Stream stream) override {
    require_accessible(features, "features");
    const Call call = make_call(job, room, stream);
    make_levels(call, job);
    gpu::describe(call, features, 0, {nullptr, features.descriptors, nullptr, features.capacity});
  }

 private:
  Call make_call(const Job& job, Room room, cudaStream_t stream) const {
    Card card = card_;
    card.can_chain = card.can_chain && !is_capturing(stream);
    return {card, job.plan, Workspace(job.plan, room.capacity, room.memory), stream};
  }

  Call make_waiting_call(const Job& job, Room room, cudaStream_t stream) const {
    require(!is_capturing(stream), "a waiting call cannot be captured in a graph");
    return make_call(job, room, stream);
  }

  void require_accessible(const FeaturesView& view, const char* argument) const {
    for (const void* data : std::array<void*, 3>{view.keypoints, view.descriptors, view.counts}) {
      require(data == nullptr || locate(data, device_, argument) != Memory::host, argument,
              " is in pageable memory; it must be in device, pinned or managed memory");
    }
  }

  bool needs_staging(const void* data, const char* argument, cudaStream_t stream) const {
    const Memory memory = locate(data, device_, argument);
    require(memory != Memory::host || !is_capturing(stream), argument,
            " is in pageable memory, which cannot be captured in a graph");
    return memory == Memory::host || memory == Memory::pinned;
  }

  void make_levels(const Call& call, const Job& job) const {
    const sift::Plan& plan = job.plan;
    convert(call, needs_staging(job.image.data, "image", call.stream)
                      ? staged(job.image, sift::row_bytes(job.image), plan.source_rows,
                               call.workspace.staged_image, call.stream)
                      : job.image);
    build_pyramid(call, filters_, tables_.as<TableEntry>());
    if (job.next_base == nullptr) return;
    const sift::Plane base = plan.level(call.workspace.pyramid, plan.built.end, 0);
    const sift::Range rows = plan.next_base_rows();
    const std::size_t row_bytes = base.width * sizeof(float);
    copy_rows(job.next_base + std::ptrdiff_t{rows.begin} * base.width, row_bytes,
              base.row(rows.begin), base.pitch * sizeof(float), row_bytes, rows.size(),
              call.stream);
  }

  void detect(const Call& call, const Job& job, int output_rows) const {
    const bool stage_mask =
        job.mask.data != nullptr && needs_staging(job.mask.data, "mask", call.stream);
    make_levels(call, job);
    find_extrema(call, stage_mask ? staged(job.mask, job.mask.width, job.plan.mask_rows(),
                                           call.workspace.staged_mask, call.stream)
                                  : job.mask);
    if (!job.plan.options.upright) orient(call);
    list_keypoints(call, output_rows);
  }

  int device_;
  Card card_;
  TileFilters filters_{};
  Buffer tables_;
  Download download_;
};

}  // namespace

std::unique_ptr<Backend> make_backend(const Options& options, int device) {
  require_device(device);
  const DeviceScope scope(device);
  return std::make_unique<CudaBackend>(options, device);
}

}  // namespace cudasift::gpu
