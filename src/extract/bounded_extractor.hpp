#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "extract/batch.hpp"
#include "extract/schedule.hpp"

namespace cudasift {

/// Offers a round of stripes to other devices, and returns without waiting for them.
using OfferRound = std::function<void(const std::shared_ptr<SharedRound>&)>;

/// The extractor behind the public one and the dispatcher's lanes. It keeps within the memory
/// limit: a waiting call grows the workspace if it may, and otherwise works in stripes.
class BoundedExtractor {
 public:
  /// A lone extractor spends cores on ending each call soon. A lane leaves them to the other lanes.
  enum class Role { lone, lane };

  BoundedExtractor(const Options& options, Device device, Role role = Role::lane);

  const Options& options() const { return options_; }
  Device device() const { return workspace_.device(); }
  Stream private_stream() const { return workspace_.private_stream(); }
  std::size_t workspace_bytes(const sift::Plan& plan, int capacity) const {
    return stages_->workspace_bytes(plan, capacity);
  }

  void reserve(const sift::Plan& plan, int capacity);
  void reserve_batch(const std::vector<sift::Plan>& plans, int capacity);
  void adopt(const sift::Plan& plan, int capacity, void* memory, std::size_t bytes);

  // The calls of Extractor.

  /// Job i writes to output i.
  void extract_async(std::vector<Job> jobs, const std::vector<FeaturesView>& outputs,
                     Stream stream);
  void describe_async(Job job, const FeaturesView& features, Stream stream);
  /// With `offer`, the job's pixels and mask must be in host memory.
  Features extract(Job job, Stream stream, const OfferRound& offer = {});
  std::vector<Features> extract_batch(std::vector<Job> jobs, Stream stream);
  void extract_into(Job job, const FeaturesAllocator& allocate, Stream stream);
  std::vector<Descriptor> describe(Job job, const std::vector<Keypoint>& keypoints, Stream stream);
  void describe_into(const Job& job, const FeaturesView& features, Stream stream);

  /// Does a part of another extractor's round, or throws Error.
  Features help(const Part& part);

 private:
  Demand demand_for(const Job& job) const;
  std::optional<Schedule> schedule_for(const Demand& demand);
  template <class Attempt>
  static void retry_overflows(Demand demand, const Attempt& attempt);
  void require_room(const Part& part, const FeatureCounts& counts);
  Features run(const Schedule& schedule, const Call& call, const OfferRound& offer);
  Features run_view_by_view(const Job& job, const Call& call);
  void extract_load(const std::vector<Job>& jobs, const Load& load, std::size_t limit,
                    const Call& call, std::vector<std::optional<Features>>& results);
  bool is_reserved(const sift::Plan& plan) const;
  Room reserved_room(const sift::Plan& plan) const;

  Options options_;
  int reserved_capacity_ = 0;
  int densest_capacity_ = 0;  // What the densest image so far needed.
  CopyThreads copy_threads_;
  std::unique_ptr<Stages> stages_;
  Workspace workspace_;  // Last, so that it waits before the stages' own memory goes.
};

}  // namespace cudasift
