#pragma once

#include <atomic>
#include <cstddef>
#include <memory>

#include <cudasift/dispatcher.hpp>

#include "dispatch/shared_budget.hpp"
#include "dispatch/staging.hpp"
#include "extract/bounded_extractor.hpp"

namespace cudasift::dispatch {

/// On a GPU, one thread stages its image while the other's is in the lane. Lanes tend to finish
/// together, as they share the card, which would otherwise idle while they all stage.
inline int threads_per_lane(Device device) { return device.is_cuda() ? 2 : 1; }

/// The part of a batch that a request fills, or 0 if it is best done alone.
double batch_share(const Request& request, Device device);

/// One entry of a dispatcher's list: the lanes that its threads borrow, within one memory limit.
class Worker {
 public:
  /// Starts the device, whose memory limit `namesakes` workers share, this one among them.
  Worker(const Options& options, Device device, int lanes, int namesakes);

  /// Waits for a free lane. The pixels must be ready to read.
  Features extract(const Request& request, const OfferRound& offer);
  /// The same for small images, in one set of launches.
  std::vector<Features> extract_batch(const std::vector<const Request*>& requests);
  /// Takes a share of another worker's stripes, and counts them in `done`.
  void help(SharedRound& round, std::atomic<std::size_t>& done);

 private:
  Features extract(const Job& job, const OfferRound& offer);
  std::unique_ptr<BoundedExtractor> make_lane(int shares) const;
  int shares_for(const sift::Plan& plan) const;

  const BoundedExtractor
      gauge_;  // Never extracts: it loads the kernels and tells each image's need.
  const Device device_;
  const int lanes_;
  const std::size_t share_bytes_;
  SharedBudget<Staging> stagings_;
  SharedBudget<BoundedExtractor> lane_extractors_;
};

}  // namespace cudasift::dispatch
