#include "dispatch/worker.hpp"

#include <algorithm>

#include <cudasift/error.hpp>

#include "core/memory_limit.hpp"

namespace cudasift::dispatch {

Worker::Worker(const Options& options, Device device, int lanes, int namesakes)
    : gauge_(options, device.is_cuda() ? device : Device::cpu(1)),
      device_(device),
      lanes_(lanes),
      share_bytes_(std::max<std::size_t>(memory_limit(options, device) / namesakes / lanes_, 1)),
      stagings_(lanes * threads_per_lane(device),
                [device](int /*shares*/) { return std::make_unique<Staging>(device); }),
      engines_(lanes_, [this](int shares) { return make_engine(shares); }) {}

Features Worker::extract(const Request& request, const Recruit& recruit) {
  Job job = make_job(gauge_.options(), device_, request.image, request.mask);
  return stagings_.use(1, [&](Staging& staging) {
    job.image = staging.stage(job.image);
    return extract(job, !request.detect_only, recruit);
  });
}

Features Worker::extract(const Job& job, bool with_descriptors, const Recruit& recruit) {
  const auto run = [&](Engine& engine) {
    return engine.extract(job, with_descriptors, engine.private_stream(), recruit);
  };
  const int shares = shares_for(job.plan);
  try {
    return engines_.use(shares, run);
  } catch (const OutOfMemory&) {
    if (shares == lanes_) throw;
  }
  // Taking every share frees the other lanes' workspaces, which may make the room.
  return engines_.use(lanes_, run);
}

void Worker::help(SharedRound& round, std::atomic<std::size_t>& done) {
  if (!round.is_open()) return;  // Taking every share would free the lanes' workspaces for nothing.
  engines_.use(lanes_, [&](Engine& engine) {
    round.help([&](const Part& part) {
      Features features = engine.help(part);
      ++done;
      return features;
    });
  });
}

std::unique_ptr<Engine> Worker::make_engine(int shares) const {
  Options options = gauge_.options();
  options.memory_limit = shares * share_bytes_;
  return std::make_unique<Engine>(options, device_);
}

int Worker::shares_for(const sift::Plan& plan) const {
  const std::size_t bytes = gauge_.workspace_bytes(plan, sift::capacity_for(plan));
  return static_cast<int>(std::min<std::size_t>(bytes / share_bytes_ + 1, lanes_));
}

}  // namespace cudasift::dispatch
