#include "extract/bounded_extractor.hpp"

#include <algorithm>
#include <utility>

#include "base/require.hpp"
#include "extract/sift/select.hpp"
#include "extract/stripes.hpp"
#include "extract/view_jobs.hpp"
#include "extract/views.hpp"
#include "runtime/copy.hpp"

namespace cudasift {
namespace {

using sift::Plan;

// A part's lists were too short.
struct Overflow : Error {
  explicit Overflow(double needed) : Error("too many features"), density(needed) {}

  double density;  // The features a pixel to make room for.
};

std::unique_ptr<Stages> make_stages(const Options& options, Device device, CopyThreads& threads,
                                    gpu::Wait wait) {
  options.validate();
  if constexpr (gpu::kIsBuilt) {
    if (device.is_cuda()) return gpu::make_stages(options, device.index(), threads, wait);
  }
  return cpu::make_stages(options, device.threads());
}

void locate_pixels(Job& job, Call& call) {
  job.image.memory = call.input(job.image.data, 1, job.image.memory, "image.data");
  if (job.mask.data != nullptr)
    job.mask.memory = call.input(job.mask.data, 1, job.mask.memory, "mask");
}

// An empty view needs no rows, and one for detection alone no descriptors.
void check_view(const FeaturesView& view, Device device, const char* argument) {
  constexpr std::size_t kDescriptorAlignment = 16;
  require(view.capacity >= 0, argument, ".capacity is ", view.capacity, "; it must be 0 or more");
  require(view.keypoints != nullptr || view.capacity == 0, argument, ".keypoints is null");
  const auto check = [&](const void* rows, std::size_t alignment, const char* name) {
    if (rows != nullptr) require_writable(device, rows, alignment, view.memory, name);
  };
  check(view.counts, alignof(FeatureCounts), "the view's counts");
  if (view.capacity == 0) return;
  check(view.keypoints, alignof(Keypoint), "the view's keypoints");
  check(view.shapes, alignof(Shape), "the view's shapes");
  check(view.descriptors, kDescriptorAlignment, "the view's descriptors");
  check(view.float_descriptors, kDescriptorAlignment, "the view's float_descriptors");
}

void require_untilted(const Options& options) {
  require(!options.tilts,
          "given keypoints cannot be described with tilts, as they do not name their view");
}

void check_given(const FeaturesView& features, const Options& options, Device device) {
  require_untilted(options);
  check_view(features, device, "features");
  require(takes_descriptors(features) || features.capacity == 0, "features.descriptors is null");
  if (features.recipe != nullptr) features.recipe->kind = recipe_of(options).kind;
}

}  // namespace

BoundedExtractor::BoundedExtractor(const Options& options, Device device, Role role)
    : options_(options),
      copy_threads_(role == Role::lone ? CopyThreads::useful_count() : 1),
      stages_(make_stages(options, device, copy_threads_,
                          role == Role::lone ? gpu::Wait::spin : gpu::Wait::sleep)),
      workspace_(device) {}

void BoundedExtractor::reserve(const Plan& plan, int capacity) {
  capacity = std::max(capacity, reserved_capacity_);
  std::size_t bytes = workspace_bytes(plan, capacity);
  if (reserved_capacity_ > 0 && capacity > reserved_capacity_) {
    // What was reserved before must still fit beside the longer lists.
    const Plan least(options_, 1, 1);
    const std::size_t longer_lists =
        workspace_bytes(least, capacity) - workspace_bytes(least, reserved_capacity_);
    bytes = std::max(bytes, workspace_.reserved_bytes() + longer_lists);
  }
  workspace_.reserve(bytes);
  reserved_capacity_ = capacity;
}

void BoundedExtractor::reserve_batch(const std::vector<Plan>& plans, int capacity) {
  // So much fills the largest card for far longer than the launches take.
  constexpr std::size_t kUsefulBytes = std::size_t{1} << 30;
  for (const Plan& plan : plans) reserve(plan, capacity);
  // The CPU does one image at a time, and an image's tilted views are a batch already.
  if (!device().is_cuda() || options_.tilts) return;
  std::size_t bytes = 0;
  for (const Plan& plan : plans) bytes += workspace_bytes(plan, reserved_capacity_);
  workspace_.reserve(std::min(
      {bytes, kUsefulBytes, options_.memory_limit > 0 ? options_.memory_limit : SIZE_MAX}));
}

void BoundedExtractor::adopt(const Plan& plan, int capacity, void* memory, std::size_t bytes) {
  workspace_.adopt(memory, bytes, workspace_bytes(plan, capacity));
  reserved_capacity_ = capacity;
}

bool BoundedExtractor::is_reserved(const Plan& plan) const {
  return workspace_bytes(plan, reserved_capacity_) <= workspace_.reserved_bytes();
}

Room BoundedExtractor::reserved_room(const Plan& plan) const {
  require(is_reserved(plan), "image is ", plan.width, "x", plan.height,
          ", beyond the reservation; call reserve first");
  return {workspace_.reservation(), reserved_capacity_};
}

void BoundedExtractor::extract_async(std::vector<Job> jobs,
                                     const std::vector<FeaturesView>& outputs, Stream stream) {
  Call call(workspace_, "cudasift extract_async", stream);
  std::vector<const Plan*> plans(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    locate_pixels(jobs[index], call);
    check_view(outputs[index], device(), "output");
    require(outputs[index].counts != nullptr, "output.counts is null");
    plans[index] = &jobs[index].plan;
    reserved_room(*plans[index]);
  }
  for (const FeaturesView& output : outputs) note_recipe(output, options_);
  const auto measure = [&](const Plan& plan) { return workspace_bytes(plan, reserved_capacity_); };
  call.enqueue([&] {
    for (const Load& load : pack_batch(plans, workspace_.reserved_bytes(), measure)) {
      Arena rooms(workspace_.reservation());
      std::vector<PlacedJob> placed;
      placed.reserve(load.images.size());
      for (const std::size_t index : load.images) {
        placed.push_back({jobs[index],
                          {rooms.take<std::byte>(measure(*plans[index])), reserved_capacity_},
                          outputs[index]});
      }
      stages_->enqueue_extract(placed, call);
    }
  });
}

void BoundedExtractor::describe_async(Job job, const FeaturesView& features, Stream stream) {
  Call call(workspace_, "cudasift describe_async", stream);
  locate_pixels(job, call);
  check_given(features, options_, device());
  const Room room = reserved_room(job.plan);
  call.enqueue([&] { stages_->enqueue_describe(job, room, features, call); });
}

Demand BoundedExtractor::demand_for(const Job& job) const {
  return {job, options_.memory_limit, sift::kDefaultDensity,
          std::max(densest_capacity_, reserved_capacity_)};
}

// Calls `attempt(demand)`, again with longer lists for as long as they overflow.
template <class Attempt>
void BoundedExtractor::retry_overflows(Demand demand, const Attempt& attempt) {
  for (;;) {
    try {
      return attempt(demand);
    } catch (const Overflow& overflow) {
      demand.density = overflow.density;
    }
  }
}

void BoundedExtractor::require_room(const Part& part, const FeatureCounts& counts) {
  if (counts.status != Status::overflow) return;
  // `found` may count extrema, which become more features, or only one tilted view's.
  const int planned = sift::capacity_for(part.job.plan, part.density);
  const double needed = part.density * 1.5 * std::max(counts.found, planned) / planned;
  densest_capacity_ = std::max(densest_capacity_, sift::capacity_for(part.job.plan, needed));
  throw Overflow(needed);
}

Features BoundedExtractor::run(const Schedule& schedule, const Call& call,
                               const OfferRound& offer) {
  const auto append_part = [&](const Part& part, Features& to) {
    require_room(part,
                 stages_->append_to_host(part.job, {schedule.memory, part.capacity}, to, call));
  };
  Features features;
  for (const std::vector<Part>& round : schedule.rounds) {
    if (!offer || round.size() == 1) {
      for (const Part& part : round) append_part(part, features);
      continue;
    }
    const auto shared = std::make_shared<SharedRound>(round);
    offer(shared);
    const auto alone = [&](const Part& part) {
      Features own;
      append_part(part, own);
      return own;
    };
    for (const Features& more : shared->finish(alone)) append(features, more);
  }
  // Each part has kept its own best.
  if (options_.one_per_pixel && !schedule.rounds[0][0].job.plan.is_whole())
    sift::keep_one_per_pixel(features, options_.keep);
  if (options_.max_features > 0) sift::keep_best(features, options_.max_features, options_.keep);
  return features;
}

// The view lies beside the workspace, and each may go on in stripes.
Features BoundedExtractor::run_view_by_view(const Job& job, const Call& call) {
  std::size_t view_bytes = 0;
  for (const sift::View& view : sift::tilted_views(job.plan)) {
    Arena arena;
    take_pixels(arena, view);
    view_bytes = std::max(view_bytes, arena.used());
  }
  const std::size_t making_bytes = stages_->view_making_bytes(job.plan);
  const std::size_t limit = workspace_.obtainable_bytes(options_.memory_limit);
  require_memory(job.plan, view_bytes + making_bytes, limit, device());
  const Buffer memory(view_bytes, device());
  return merge_views(job, [&](const sift::View& view) {
    Arena arena(memory.data());
    const sift::ViewPixels pixels = take_pixels(arena, view);
    stages_->enqueue_view(job, workspace_.room_for(making_bytes), view, pixels, call);
    call.wait();  // The workspace may be replaced next.
    const Job of_view = view_job(job, view, pixels, memory.memory());
    Features features;
    retry_overflows({of_view, limit - view_bytes}, [&](const Demand& demand) {
      features = run(make_schedule(demand, *stages_, workspace_), call, {});
    });
    return features;
  });
}

// Returns nothing where an image's tilted views do not fit the memory limit together.
std::optional<Schedule> BoundedExtractor::schedule_for(const Demand& demand) {
  if (!options_.tilts) return make_schedule(demand, *stages_, workspace_);
  return schedule_whole(demand, *stages_, workspace_);
}

Features BoundedExtractor::extract(Job job, Stream stream, const OfferRound& offer) {
  Call call(workspace_, "cudasift extract", stream);
  locate_pixels(job, call);
  Demand first = demand_for(job);
  first.is_shared = offer != nullptr;
  Features features;
  call.run_waiting([&] {
    retry_overflows(first, [&](const Demand& demand) {
      const std::optional<Schedule> schedule = schedule_for(demand);
      features = schedule ? run(*schedule, call, offer) : run_view_by_view(job, call);
    });
  });
  features.recipe = recipe_of(options_);
  return features;
}

// The kernels write straight to pinned memory. An image that overflows is left without a result.
void BoundedExtractor::extract_load(const std::vector<Job>& jobs, const Load& load,
                                    std::size_t limit, const Call& call,
                                    std::vector<std::optional<Features>>& results) {
  std::vector<PlacedJob> placed;
  const auto place = [&](void* memory, void* host_memory) {
    Arena rooms(memory);
    Arena outputs(host_memory);
    placed.clear();
    for (const std::size_t index : load.images) {
      const int rows = sift::capacity_for(jobs[index].plan);
      placed.push_back({jobs[index],
                        {rooms.take<std::byte>(workspace_bytes(jobs[index].plan, rows)), rows},
                        {outputs.take<Keypoint>(rows), outputs.take<Descriptor>(rows),
                         outputs.take<FeatureCounts>(1), rows}});
      if (options_.gives_shapes()) placed.back().output.shapes = outputs.take<Shape>(rows);
    }
    return outputs.used();
  };
  void* const host_memory = workspace_.results_for(place(nullptr, nullptr));
  // The next batch may be a little larger, and growing blocks the device.
  place(workspace_.room_for(load.bytes, std::min(load.bytes, limit - load.bytes)), host_memory);
  std::size_t pixels = 0;
  for (const PlacedJob& each : placed)
    pixels += std::size_t{1} * each.job.plan.width * each.job.plan.height;
  copy_threads_.expect(pixels);
  stages_->enqueue_extract(placed, call);
  call.wait();
  copy_threads_.expect(pixels);  // A photograph's features take about a byte for each pixel.
  copy_threads_.for_each(static_cast<int>(placed.size()), [&](int index, int /*worker*/) {
    const FeaturesView& output = placed[index].output;
    if (output.counts->status != Status::complete) return;
    const int count = output.counts->count;
    results[load.images[index]] = {
        {output.keypoints, output.keypoints + count},
        {output.descriptors, output.descriptors + count},
        {output.shapes, output.shapes + (options_.gives_shapes() ? count : 0)},
        recipe_of(options_)};
  });
}

std::vector<Features> BoundedExtractor::extract_batch(std::vector<Job> jobs, Stream stream) {
  // This fills the card, and keeps the pinned memory for the results to some tens of megabytes.
  constexpr std::size_t kLoadBytes = std::size_t{512} << 20;
  Call call(workspace_, "cudasift extract_batch", stream);
  std::vector<const Plan*> plans(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    locate_pixels(jobs[index], call);
    plans[index] = &jobs[index].plan;
  }
  std::vector<std::optional<Features>> results(jobs.size());
  const auto extract_loads = [&] {
    const auto measure = [&](const Plan& plan) {
      return workspace_bytes(plan, sift::capacity_for(plan));
    };
    const std::size_t limit =
        std::min(kLoadBytes, workspace_.obtainable_bytes(options_.memory_limit));
    for (const Load& load : pack_batch(plans, limit, measure)) {
      if (load.images.size() > 1) extract_load(jobs, load, limit, call, results);
    }
  };
  try {
    if (device().is_cuda() && !options_.tilts) call.run_waiting(extract_loads);
  } catch (const OutOfMemory&) {
    // One image at a time needs less, and can work in stripes.
  }

  std::vector<Features> features(jobs.size());
  for (std::size_t index = 0; index < jobs.size(); ++index) {
    features[index] = results[index] ? std::move(*results[index]) : extract(jobs[index], stream);
  }
  return features;
}

void BoundedExtractor::extract_into(Job job, const FeaturesAllocator& allocate, Stream stream) {
  Call call(workspace_, "cudasift extract_into", stream);
  locate_pixels(job, call);
  call.keep_stream();  // The caller's allocator may hand out memory in that stream's order.
  const auto allocate_checked = [&](int count) {
    const FeaturesView view = allocate(count);
    check_view(view, device(), "the allocated view");
    require(
        view.capacity >= count && (takes_descriptors(view) || !job.with_descriptors || count == 0),
        "the allocated view has no room for ", count, " features");
    note_recipe(view, options_);
    return view;
  };
  const auto attempt = [&](const Demand& demand) {
    const std::optional<Schedule> schedule = schedule_for(demand);
    if (schedule && schedule->rounds[0][0].job.plan.is_whole()) {
      const Part& part = schedule->rounds[0][0];
      const Room room{schedule->memory, part.capacity};
      return require_room(part, stages_->extract_to_device(job, room, allocate_checked, call));
    }
    // Only the host can hold every part's features, and choose the best among them.
    const Features features = schedule ? run(*schedule, call, {}) : run_view_by_view(job, call);
    upload(features, allocate_checked(static_cast<int>(features.size())), device(), stream);
  };
  call.run_waiting([&] { retry_overflows(demand_for(job), attempt); });
}

Features BoundedExtractor::help(const Part& part) {
  const std::size_t bytes = workspace_bytes(part.job.plan, part.capacity);
  if (bytes > workspace_.obtainable_bytes(options_.memory_limit)) {
    throw OutOfMemory(concat("a stripe needs ", bytes, " bytes"));
  }
  Call call(workspace_, "cudasift stripe", nullptr);
  Features features;
  call.run_waiting([&] {
    const Room room{workspace_.room_for(bytes), part.capacity};
    require_room(part, stages_->append_to_host(part.job, room, features, call));
  });
  return features;
}

std::vector<Descriptor> BoundedExtractor::describe(Job job, const std::vector<Keypoint>& keypoints,
                                                   Stream stream) {
  require_untilted(options_);
  Call call(workspace_, "cudasift describe", stream);
  locate_pixels(job, call);
  std::vector<Descriptor> descriptors(keypoints.size());
  if (keypoints.empty()) return descriptors;

  const auto describe_share = [&](const Part& part, Room room) {
    const auto describe_all = [&](const std::vector<Keypoint>& input, Descriptor* output) {
      // Views are writable, but describing leaves the keypoints alone.
      auto* rows = const_cast<Keypoint*>(input.data());
      stages_->describe_on_host(part.job, room,
                                {rows, output, nullptr, static_cast<int>(input.size())}, call);
    };
    if (part.job.plan.is_whole()) return describe_all(keypoints, descriptors.data());
    Features own;
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < keypoints.size(); ++row) {
      if (!describes(part.job.plan, keypoints[row])) continue;
      own.keypoints.push_back(keypoints[row]);
      rows.push_back(row);
    }
    own.descriptors.resize(rows.size());
    describe_all(own.keypoints, own.descriptors.data());
    for (std::size_t i = 0; i < rows.size(); ++i) descriptors[rows[i]] = own.descriptors[i];
  };
  call.run_waiting([&] {
    Demand demand = demand_for(job);
    demand.density = 0;
    demand.given = keypoints;
    const Schedule schedule = make_schedule(demand, *stages_, workspace_);
    for (const std::vector<Part>& round : schedule.rounds) {
      for (const Part& part : round) describe_share(part, {schedule.memory, part.capacity});
    }
  });
  return descriptors;
}

void BoundedExtractor::describe_into(const Job& job, const FeaturesView& features, Stream stream) {
  check_given(features, options_, device());
  const int capacity = std::max(sift::capacity_for(job.plan), reserved_capacity_);
  if (!is_reserved(job.plan) &&
      workspace_bytes(job.plan, capacity) <= workspace_.obtainable_bytes(options_.memory_limit)) {
    try {
      Call(workspace_, "cudasift describe_into", stream).run_waiting([&] {
        reserve(job.plan, capacity);
      });
    } catch (const OutOfMemory&) {
      // Someone else has taken the memory meanwhile, and stripes need less.
    }
  }
  if (is_reserved(job.plan)) return describe_async(job, features, stream);

  FeatureCounts counts{features.capacity};
  if (features.counts != nullptr) copy_rows(&counts, features.counts, 1, device(), stream);
  std::vector<Keypoint> keypoints(std::clamp(counts.count, 0, features.capacity));
  copy_rows(keypoints.data(), features.keypoints, keypoints.size(), device(), stream);
  upload({{}, describe(job, keypoints, stream)}, descriptors_of(features), device(), stream);
}

}  // namespace cudasift
