#include "dispatch/worker.hpp"

#include <algorithm>

#include <cudasift/error.hpp>

#include "runtime/memory_limit.hpp"

namespace cudasift::dispatch {

double batch_share(const Request& request, Device device) {
  // About one 1080p image, for which a GPU's launches cost little beside its work.
  constexpr double kBatchPixels = 1 << 21;
  constexpr double kLargest = 0.25;
  constexpr double kLeast = 1.0 / 64;
  const double share = request.image.width / kBatchPixels * request.image.height;
  return device.is_cuda() && !request.detect_only && share <= kLargest ? std::max(share, kLeast)
                                                                       : 0;
}

Worker::Worker(const Options& options, Device device, int lanes, int namesakes)
    : gauge_(options, device.is_cuda() ? device : Device::cpu(1)),
      device_(device),
      lanes_(lanes),
      share_bytes_(std::max<std::size_t>(
          (options.memory_limit > 0 ? options.memory_limit : default_memory_limit(device)) /
              namesakes / lanes_,
          1)),
      stagings_(lanes * threads_per_lane(device),
                [device](int /*shares*/) { return std::make_unique<Staging>(device); }),
      lane_extractors_(lanes_, [this](int shares) { return make_lane(shares); }) {}

Features Worker::extract(const Request& request, const OfferRound& offer) {
  Job job = make_job(gauge_.options(), request.image, request.mask, !request.detect_only);
  return stagings_.use(1, [&](Staging& staging) {
    job.image = staging.stage(job.image);
    return extract(job, offer);
  });
}

Features Worker::extract(const Job& job, const OfferRound& offer) {
  const auto run = [&](BoundedExtractor& lane) {
    return lane.extract(job, lane.private_stream(), offer);
  };
  const int shares = shares_for(job.plan);
  try {
    return lane_extractors_.use(shares, run);
  } catch (const OutOfMemory&) {
    if (shares == lanes_) throw;
  }
  // Taking every share frees the other lanes' workspaces, which may make the room.
  return lane_extractors_.use(lanes_, run);
}

std::vector<Features> Worker::extract_batch(const std::vector<const Request*>& requests) {
  std::vector<Job> jobs;
  jobs.reserve(requests.size());
  for (const Request* request : requests)
    jobs.push_back(make_job(gauge_.options(), request->image, request->mask));
  return lane_extractors_.use(1, [&](BoundedExtractor& lane) {
    return lane.extract_batch(std::move(jobs), lane.private_stream());
  });
}

void Worker::help(SharedRound& round, std::atomic<std::size_t>& done) {
  if (!round.is_open()) return;  // Taking every share would free the lanes' workspaces for nothing.
  lane_extractors_.use(lanes_, [&](BoundedExtractor& lane) {
    round.help([&](const Part& part) {
      Features features = lane.help(part);
      ++done;
      return features;
    });
  });
}

std::unique_ptr<BoundedExtractor> Worker::make_lane(int shares) const {
  Options options = gauge_.options();
  options.memory_limit = shares * share_bytes_;
  return std::make_unique<BoundedExtractor>(options, device_);
}

int Worker::shares_for(const sift::Plan& plan) const {
  const std::size_t bytes = gauge_.workspace_bytes(plan, sift::capacity_for(plan));
  return static_cast<int>(std::min<std::size_t>(bytes / share_bytes_ + 1, lanes_));
}

}  // namespace cudasift::dispatch
