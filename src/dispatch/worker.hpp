#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>

#include <cudasift/dispatcher.hpp>
#include <cudasift/extractor.hpp>

#include "dispatch/shared_budget.hpp"
#include "dispatch/workspace.hpp"

namespace cudasift::dispatch {

/// One entry of a dispatcher's list: the workspaces that its lanes borrow, within one memory limit.
class Worker {
 public:
  /// Starts the device, whose memory limit `namesakes` workers share, this one among them.
  Worker(const Options& options, Device device, int lanes, int namesakes);

  /// One call a lane may run at a time. The pixels must be ready to read.
  Features extract(const Request& request, const Recruit& recruit);
  /// Takes a share of another worker's stripes, and counts them in `done`.
  void help(SharedRound& round, std::atomic<std::size_t>& done);

 private:
  std::unique_ptr<Workspace> make_workspace(int shares) const;
  int shares_for(const ImageView& image);

  const Device device_;
  const int lanes_;
  std::mutex gauge_mutex_;
  const Extractor gauge_;  // Never extracts: it loads the kernels and tells each image's need.
  const std::size_t share_bytes_;
  SharedBudget<Workspace> workspaces_;
};

}  // namespace cudasift::dispatch
