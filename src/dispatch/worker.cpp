#include "dispatch/worker.hpp"

#include <algorithm>

#include <cudasift/error.hpp>

#include "core/memory_limit.hpp"

namespace cudasift::dispatch {

Worker::Worker(const Options& options, Device device, int lanes, int namesakes)
    : device_(device),
      lanes_(lanes),
      gauge_(options, device.is_cuda() ? device : Device::cpu(1)),
      share_bytes_(std::max<std::size_t>(memory_limit(options, device) / namesakes / lanes, 1)),
      workspaces_(lanes, [this](int shares) { return make_workspace(shares); }) {}

Features Worker::extract(const Request& request, const Recruit& recruit) {
  const auto run = [&](Workspace& workspace) { return workspace.extract(request, recruit); };
  const int shares = shares_for(request.image);
  try {
    return workspaces_.use(shares, run);
  } catch (const OutOfMemory&) {
    if (shares == lanes_) throw;
  }
  // Taking every share frees the other lanes' workspaces, which may make the room.
  return workspaces_.use(lanes_, run);
}

void Worker::help(SharedRound& round, std::atomic<std::size_t>& done) {
  if (!round.is_open()) return;  // Taking every share would free the lanes' workspaces for nothing.
  workspaces_.use(lanes_, [&](Workspace& workspace) {
    round.help([&](const Part& part) {
      Features features = workspace.help(part);
      ++done;
      return features;
    });
  });
}

std::unique_ptr<Workspace> Worker::make_workspace(int shares) const {
  Options options = gauge_.options();
  options.memory_limit = shares * share_bytes_;
  return std::make_unique<Workspace>(options, device_);
}

int Worker::shares_for(const ImageView& image) {
  const std::lock_guard lock(gauge_mutex_);
  const std::size_t bytes = gauge_.workspace_bytes(image.width, image.height);
  return static_cast<int>(std::min<std::size_t>(bytes / share_bytes_ + 1, lanes_));
}

}  // namespace cudasift::dispatch
