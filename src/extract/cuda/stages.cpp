#include "extract/stages.hpp"

#include <utility>

#include "extract/columns.hpp"
#include "extract/cuda/delivery.hpp"
#include "extract/cuda/intake.hpp"
#include "extract/cuda/kernels.hpp"
#include "extract/sift/levels.hpp"
#include "extract/view_jobs.hpp"
#include "extract/views.hpp"

namespace cudasift::gpu {
namespace {

Card load_kernels(const Options& options, int device) {
  const Card card = load_pyramid(device);
  load_convert();
  load_extrema();
  load_orient(options);
  load_keypoints();
  if (options.one_per_pixel) load_thinning();
  load_describe(options);
  load_columns();
  if (options.tilts) load_views();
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

bool is_on_host(Memory memory) { return memory == Memory::host || memory == Memory::pinned; }

Buffer uploaded(const void* data, std::size_t bytes, Device device) {
  Buffer buffer(bytes, device);
  buffer.write(data, bytes, 0, DeviceStream(device));
  return buffer;
}

// The coarsest level has the widest filter, and only rules out some of the last layer's candidates.
// Where the fit can make that level, leaving them to it is quicker.
int levels_to_search(const Options& options, sift::LevelSet remade) {
  const int coarsest = options.layers + sift::kExtraLevels - 1;
  return remade.contains(coarsest) ? coarsest : coarsest + 1;
}

// The tile filters of an octave's first `levels` levels, with their tables on the device.
struct PyramidFilters {
  PyramidFilters(const Options& options, int levels, Device device) {
    const FilterTables tables(options, levels);
    filters = tables.filters;
    entries = uploaded(tables.entries.data(), tables.entries.size() * sizeof(TableEntry), device);
  }

  void build(const Work& work) const { build_pyramid(work, filters, entries.as<TableEntry>()); }

  TileFilters filters{};
  Buffer entries;
};

class CudaStages final : public Stages {
 public:
  CudaStages(const Options& options, const PatchFilters& patches, Device device,
             CopyThreads& threads, Wait wait)
      : card_(load_kernels(options, device.index())),
        remade_(patches.remade),
        first_pass_(options, levels_to_search(options, remade_), device),
        second_pass_(options, options.layers + sift::kExtraLevels, device),
        patch_matrices_(uploaded(patches.matrices, sizeof patches.matrices, device)),
        intake_(device, threads),
        delivery_(device, threads, wait) {}

  std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const override {
    const sift::LevelSet stored = remade_.complement();
    if (!plan.options.tilts) return DeviceArrays(plan.storing(stored), capacity, nullptr).bytes;
    return either_way_up(plan, [&](const sift::Plan& turned, sift::LongSide side) {
      return ViewArrays(turned, side, stored, capacity, nullptr).bytes;
    });
  }

  void enqueue_extract(const std::vector<PlacedJob>& jobs, const Call& call) override {
    if (!jobs.front().job.plan.options.tilts) return extract_together(jobs, call);
    for (const auto& [job, room, output] : jobs) {
      Job wanted = job;
      wanted.with_descriptors = takes_descriptors(output);
      const Work work = list_all_views(wanted, room, output.capacity, call);
      gather_views(work, 0, output);
    }
  }

  std::size_t view_making_bytes(const sift::Plan& plan) const override {
    return DeviceArrays(plan.storing({0}), 0, nullptr).bytes;
  }

  void enqueue_view(const Job& job, void* memory, const sift::View& view,
                    const sift::ViewPixels& pixels, const Call& call) override {
    const PlacedView placed{view, pixels, 0};
    make_views(convert_alone(job, memory, call), {&placed, 1});
  }

  void enqueue_describe(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    const FeaturesView output = descriptors_of(features);
    Work work = make_work(job, room, call);
    make_pyramid(work);
    describe(work, {features}, output);
    if (remade_.bits == 0) return;
    build_other_levels(work);
    describe(work, {features}, output);
  }

  FeatureCounts append_to_host(const Job& job, Room room, Features& features,
                               const Call& call) override {
    const Work work = list_features(job, room, call);
    hand_on_base(work, job);
    return delivery_.append_listed(work, job, features);
  }

  FeatureCounts extract_to_device(const Job& job, Room room, const FeaturesAllocator& allocate,
                                  const Call& call) override {
    const Work work = list_features(job, room, call);
    const FeatureCounts counts = delivery_.allocate_listed(work, job, allocate);
    call.wait();
    return counts;
  }

  void describe_on_host(const Job& job, Room room, const FeaturesView& features,
                        const Call& call) override {
    Work work = make_work(job, room, call);
    make_pyramid(work);
    hand_on_base(work, job);
    delivery_.describe_given(work, features);
    int has_skipped = 0;
    enqueue_copy(&has_skipped, work.images[0].arrays.has_skipped, sizeof has_skipped, work.stream);
    call.wait();
    if (has_skipped == 0) return;
    build_other_levels(work);
    delivery_.describe_given(work, features);
  }

 private:
  Work make_work(const Call& call) const {
    Card card = card_;
    card.can_chain = card.can_chain && !call.is_captured();
    return {card, call.stream(), {}};
  }

  Work make_work(const Job& job, Room room, const Call& call) {
    Work work = make_work(call);
    add(work, job, room, remade_.complement(), call);
    return work;
  }

  // Copies some rows of an image or a mask to `staging`, and returns the view that finds them
  // there.
  template <class View>
  View staged(View view, std::size_t row_bytes, Range rows, void* staging, const Call& call) {
    const auto* first = reinterpret_cast<const std::byte*>(view.data) + rows.begin * view.pitch;
    if (view.memory == Memory::host && call.is_waiting()) {
      intake_.upload(staging, first, view.pitch, row_bytes, rows.size(), call.stream());
    } else {
      copy_pitched(staging, row_bytes, first, view.pitch, row_bytes, rows.size(), call.stream());
    }
    view.data = reinterpret_cast<decltype(view.data)>(static_cast<std::byte*>(staging) -
                                                      rows.begin * row_bytes);
    view.pitch = row_bytes;
    return view;
  }

  // Starts to copy the job's pixels if they are on the host.
  ImageWork& add(Work& work, const Job& job, Room room, sift::LevelSet stored, const Call& call) {
    const sift::Plan plan = job.plan.storing(stored);
    ImageWork& added =
        work.images.emplace_back(ImageWork{plan, {plan, room.capacity, room.memory}});
    const ImageView& image = job.image;
    const Range rows = job.plan.source_rows;
    added.mask = job.mask;
    added.image = is_on_host(image.memory)
                      ? staged(image, sift::row_bytes(image), rows, added.arrays.staged_image, call)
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
    first_pass_.build(work);
  }

  // The layout stays, so the bases are where the first pass has left them.
  void build_other_levels(Work& work) const {
    work.images[0].is_second_pass = true;
    work.images[0].plan.stored = remade_;
    second_pass_.build(work);
  }

  // A stripe writes its share of the next octave's base.
  static void hand_on_base(const Work& work, const Job& job) {
    if (job.next_base == nullptr) return;
    const ImageWork& image = work.images[0];
    const sift::Plane base = image.plan.level(image.arrays.pyramid, job.plan.built.end, 0);
    const Range rows = job.plan.next_base_rows();
    const std::size_t row_bytes = base.width * sizeof(float);
    copy_pitched(job.next_base + std::ptrdiff_t{rows.begin} * base.width, row_bytes,
                 base.row(rows.begin), base.pitch * sizeof(float), row_bytes, rows.size(),
                 work.stream);
  }

  void stage_masks(Work& work, const Call& call) {
    for (ImageWork& image : work.images) {
      if (image.mask.data == nullptr || !is_on_host(image.mask.memory)) continue;
      image.mask = staged(image.mask, image.mask.width, image.plan.mask_rows(),
                          image.arrays.staged_mask, call);
    }
  }

  void detect(Work& work, const Call& call) {
    make_pyramid(work);
    stage_masks(work, call);  // The host can do that while the card builds the pyramid.
    find_extrema(work, patch_matrices_.as<PatchMatrix>());
    if (!work.options().upright) orient(work);
    list_keypoints(work);
    if (work.options().one_per_pixel) thin_keypoints(work);
    select_keypoints(work);
  }

  void extract_together(const std::vector<PlacedJob>& jobs, const Call& call) {
    for (auto first = jobs.begin(); first != jobs.end();) {
      // As many as the tables of one launch hold.
      auto end = first + 1;
      for (int sizes = 1; end != jobs.end() && end - first < kMostImages; ++end) {
        if (!sift::have_one_size(end[-1].job.plan, end->job.plan) && ++sizes > kMostSizes) break;
      }
      Work work = make_work(call);
      for (; first != end; ++first) {
        const auto& [job, room, output] = *first;
        add(work, job, room, remade_.complement(), call).output = wanted_part(output, job);
      }
      detect(work, call);
      describe(work);
    }
  }

  // Leaves the image in grey and its mask on the device.
  Work convert_alone(const Job& job, void* memory, const Call& call) {
    Work work = make_work(call);
    add(work, job, {memory, 0}, {0}, call);
    convert(work);
    stage_masks(work, call);
    return work;
  }

  // Extracts each tilted view, and lists the best `output_rows` of all their features.
  Work list_all_views(const Job& job, Room room, int output_rows, const Call& call) {
    const ViewArrays arrays(job.plan, sift::long_side(job.plan), remade_.complement(),
                            room.capacity, room.memory);
    Work work = convert_alone(job, arrays.rooms, call);
    make_views(work, arrays.views);

    std::vector<Job> jobs;
    jobs.reserve(sift::kViews);  // The placed jobs refer to these.
    std::vector<PlacedJob> load;
    Arena rooms(arrays.rooms);
    for (const auto& [view, pixels, first_row] : arrays.views) {
      const FeaturesView output = arrays.output_of(static_cast<int>(jobs.size()));
      const Job& own = jobs.emplace_back(view_job(job, view, pixels, Memory::device));
      const std::size_t bytes = workspace_bytes(own.plan, output.capacity);
      if (rooms.used() + bytes > arrays.room_bytes) {
        extract_together(std::exchange(load, {}), call);
        rooms = Arena(arrays.rooms);
      }
      load.push_back({own, {rooms.take<std::byte>(bytes), output.capacity}, output});
    }
    extract_together(load, call);

    ImageWork& image = work.images[0];
    image.view_rows = arrays.rows;
    image.arrays.keypoints = arrays.merged;
    image.arrays.extrema.capacity = arrays.rows.capacity;
    image.output.capacity = output_rows;
    list_views(work, arrays.views);
    select_keypoints(work);
    return work;
  }

  // The start of a waiting call.
  Work list_features(const Job& job, Room room, const Call& call) {
    if (job.plan.options.tilts) return list_all_views(job, room, INT_MAX, call);
    Work work = make_work(job, room, call);
    detect(work, call);
    return work;
  }

  Card card_;
  sift::LevelSet remade_;
  PyramidFilters first_pass_;
  PyramidFilters second_pass_;
  Buffer patch_matrices_;
  Intake intake_;
  Delivery delivery_;
};

}  // namespace

std::unique_ptr<Stages> make_stages(const Options& options, int device, CopyThreads& threads,
                                    Wait wait) {
  require_device(device);
  const DeviceScope scope(device);
  return std::make_unique<CudaStages>(options, PatchFilters(options), Device::cuda(device), threads,
                                      wait);
}

}  // namespace cudasift::gpu
