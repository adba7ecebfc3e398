#include "core/engine.hpp"

#include <algorithm>
#include <utility>

#include "core/memory_limit.hpp"
#include "core/require.hpp"
#include "core/stripes.hpp"
#include "sift/select.hpp"

namespace cudasift {
namespace {

using sift::Plan;

// A part's lists were too short.
struct Overflow : Error {
  explicit Overflow(double needed) : Error("too many features"), features_per_pixel(needed) {}

  double features_per_pixel;
};

template <class Row>
void append_rows(std::vector<Row>& rows, const std::vector<Row>& more) {
  rows.insert(rows.end(), more.begin(), more.end());
}

std::unique_ptr<Backend> make_backend(const Options& options, Device device) {
  options.validate();
  return device.is_cuda() ? gpu::make_backend(options, device.index())
                          : cpu::make_backend(options, device.threads());
}

}  // namespace

Engine::Engine(const Options& options, Device device)
    : options_(options), backend_(make_backend(options, device)), runner_(device) {}

void Engine::reserve(const Plan& plan, int capacity) {
  capacity = std::max(capacity, reserved_capacity_);
  std::size_t bytes = workspace_bytes(plan, capacity);
  if (reserved_capacity_ > 0 && capacity > reserved_capacity_) {
    // What was reserved before must still fit beside the longer lists.
    const Plan least(options_, 1, 1);
    const std::size_t longer_lists =
        workspace_bytes(least, capacity) - workspace_bytes(least, reserved_capacity_);
    bytes = std::max(bytes, held() + longer_lists);
  }
  if (bytes > held()) runner_.allocate(bytes);
  reserved_capacity_ = capacity;
}

void Engine::adopt(const Plan& plan, int capacity, void* memory, std::size_t bytes) {
  runner_.adopt(memory, bytes, workspace_bytes(plan, capacity));
  reserved_capacity_ = capacity;
}

Room Engine::reserved_room(const Plan& plan) const {
  require(reserved_capacity_ > 0 && workspace_bytes(plan, reserved_capacity_) <= held(),
          "image is ", plan.width, "x", plan.height,
          ", beyond the reservation; call reserve first");
  return {runner_.workspace(), reserved_capacity_};
}

void Engine::extract_async(const Job& job, const FeaturesView& output, Stream stream) {
  const Room room = reserved_room(job.plan);
  runner_.enqueue("cudasift extract_async", stream,
                  [&] { backend_->extract_async(job, room, output, stream); });
}

void Engine::describe_async(const Job& job, const FeaturesView& features, Stream stream) {
  const Room room = reserved_room(job.plan);
  runner_.enqueue("cudasift describe_async", stream,
                  [&] { backend_->describe_async(job, room, features, stream); });
}

// Input on the host cannot depend on the legacy stream, so a waiting call keeps off that.
Stream Engine::stream_for(const Job& job, Stream stream) const {
  const bool is_free = stream == nullptr && runner_.is_on_host(job.image.data, "image") &&
                       runner_.is_on_host(job.mask.data, "mask");
  return is_free ? private_stream() : stream;
}

// Frees first, so that the old and the new workspace never add up to more than the limit.
void Engine::grow(std::size_t bytes) {
  if (bytes <= held()) return;
  runner_.release();
  runner_.allocate(bytes);
}

std::size_t Engine::bytes_for(const Plan& plan, double features_per_pixel) const {
  return workspace_bytes(plan, sift::capacity_for(plan, features_per_pixel));
}

Room Engine::room_for(const Plan& plan, double features_per_pixel) const {
  const int least = sift::capacity_for(plan, features_per_pixel);
  const int ample = std::max({least, ample_capacity_, reserved_capacity_});
  // A part's lists must not reach into the bases behind it.
  const bool has_room = plan.is_whole() && workspace_bytes(plan, ample) <= held();
  return {runner_.workspace(), has_room ? ample : least};
}

std::size_t Engine::limit() const {
  return std::max(memory_limit(options_, device(), runner_.owned_bytes()), held());
}

Engine::Schedule Engine::schedule(const Job& job, double features_per_pixel, bool is_shared,
                                  const std::vector<Keypoint>& given) {
  const auto measure = [&](const Plan& plan) { return bytes_for(plan, features_per_pixel); };
  const std::size_t whole = measure(job.plan);
  const std::size_t limit = whole <= held() ? held() : this->limit();
  if (whole <= limit) {
    grow(whole);
    return {{{job}}, {}};
  }

  // The bases stay on the device if that leaves room for the stripes and no other needs them. A
  // GPU can keep them on the host instead, at the price of copies.
  std::size_t bases = base_bytes(job.plan);
  Division division = divide(job.plan, limit - std::min(bases, limit), measure, given);
  Schedule schedule;
  if (device().is_cuda() &&
      (is_shared || 2 * bases > limit || division.part_bytes + bases > limit)) {
    schedule.host_bases = Buffer(std::exchange(bases, 0), Device::cpu(1));
    division = divide(job.plan, limit, measure, given);
  }
  const std::size_t needed = division.part_bytes + bases;
  if (needed > limit) {
    throw OutOfMemory(concat("a ", job.plan.width, "x", job.plan.height, " image needs at least ",
                             std::min(needed, whole), " bytes on ", device().to_string(),
                             "; the memory limit is ", limit));
  }
  grow(needed);
  void* base_memory = schedule.host_bases.size() > 0
                          ? schedule.host_bases.data()
                          : static_cast<std::byte*>(runner_.workspace()) + division.part_bytes;
  for (const Round& round : division.rounds) {
    std::vector<Job>& jobs = schedule.rounds.emplace_back();
    for (const Plan& part : round) jobs.push_back(part_job(job, part, base_memory));
  }
  return schedule;
}

void Engine::append(const Part& part, Features& features, Stream stream) {
  const Plan& plan = part.job.plan;
  FeatureCounts counts;
  runner_.enqueue("cudasift extract", stream, [&] {
    counts = backend_->extract(part.job, room_for(plan, part.features_per_pixel),
                               part.with_descriptors, features, stream);
  });
  if (counts.status != Status::overflow) return;
  // `found` may count extrema, which become more features.
  const double needed = part.features_per_pixel * 1.5 * counts.found /
                        sift::capacity_for(plan, part.features_per_pixel);
  ample_capacity_ = std::max(ample_capacity_, sift::capacity_for(plan, needed));
  throw Overflow(needed);
}

Features Engine::help(const Part& part) {
  const std::size_t bytes = bytes_for(part.job.plan, part.features_per_pixel);
  if (bytes > limit()) throw OutOfMemory(concat("a stripe needs ", bytes, " bytes"));
  grow(bytes);
  Features features;
  append(part, features, private_stream());
  return features;
}

Features Engine::run(const Job& job, double features_per_pixel, bool with_descriptors,
                     Stream stream, const Recruit& recruit) {
  const Schedule planned = schedule(job, features_per_pixel, recruit != nullptr);
  Features features;
  for (const std::vector<Job>& round : planned.rounds) {
    std::vector<Part> parts;
    parts.reserve(round.size());
    for (const Job& part : round) parts.push_back({part, features_per_pixel, with_descriptors});
    if (!recruit || parts.size() == 1) {
      for (const Part& part : parts) append(part, features, stream);
      continue;
    }
    const auto shared = std::make_shared<SharedRound>(std::move(parts));
    recruit(shared);
    const auto alone = [&](const Part& part) {
      Features own;
      append(part, own, stream);
      return own;
    };
    for (const Features& more : shared->finish(alone)) {
      append_rows(features.keypoints, more.keypoints);
      append_rows(features.descriptors, more.descriptors);
    }
  }
  // Each part has kept its own best.
  if (options_.max_features > 0) sift::keep_best(features, options_.max_features, options_.keep);
  return features;
}

Features Engine::extract(const Job& job, bool with_descriptors, Stream stream,
                         const Recruit& recruit) {
  stream = stream_for(job, stream);
  for (double features_per_pixel = sift::kDefaultFeaturesPerPixel;;) {
    try {
      return run(job, features_per_pixel, with_descriptors, stream, recruit);
    } catch (const Overflow& overflow) {
      features_per_pixel = overflow.features_per_pixel;
    }
  }
}

std::vector<Descriptor> Engine::describe(const Job& job, const std::vector<Keypoint>& keypoints,
                                         Stream stream) {
  stream = stream_for(job, stream);
  const Schedule planned = schedule(job, 0, false, keypoints);
  std::vector<Descriptor> descriptors(keypoints.size());
  const auto describe_all = [&](const Job& part, const std::vector<Keypoint>& input,
                                Descriptor* output) {
    // Views are writable, but describing leaves the keypoints alone.
    const FeaturesView view{const_cast<Keypoint*>(input.data()), output, nullptr,
                            static_cast<int>(input.size())};
    runner_.enqueue("cudasift describe", stream,
                    [&] { backend_->describe(part, room_for(part.plan, 0), view, stream); });
  };
  if (planned.rounds.front().front().plan.is_whole()) {
    describe_all(job, keypoints, descriptors.data());
    return descriptors;
  }

  const auto describe_share = [&](const Job& part) {
    Features own;
    std::vector<std::size_t> rows;
    for (std::size_t row = 0; row < keypoints.size(); ++row) {
      if (!describes(part.plan, keypoints[row])) continue;
      own.keypoints.push_back(keypoints[row]);
      rows.push_back(row);
    }
    own.descriptors.resize(rows.size());
    describe_all(part, own.keypoints, own.descriptors.data());
    for (std::size_t i = 0; i < rows.size(); ++i) descriptors[rows[i]] = own.descriptors[i];
  };
  for (const std::vector<Job>& round : planned.rounds) {
    std::for_each(round.begin(), round.end(), describe_share);
  }
  return descriptors;
}

}  // namespace cudasift
