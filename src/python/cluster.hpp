#pragma once

// The two ends of a job whose work goes to other machines. Python carries it between them, as
// tuples of numbers and bytes that it need not understand. Both ends must be the same release.

#include "collection/cluster.hpp"
#include "python/bindings.hpp"

namespace cudasift::python {

/// The job's end. `remote` has `threads` and `on_gpus`, and passes `extract(request)` and
/// `run(request, key, images, load)` on to a ClusterWorker's methods of those names.
class PythonCluster final : public collection::Cluster {
 public:
  /// Needs the GIL, which the other members take themselves.
  explicit PythonCluster(nb::handle remote);

  int useful_threads() const override { return threads_; }
  int tile_side(const collection::PairRules& rules) const override;
  Features extract(const FileRequest& request) override;
  collection::TileResult run(const collection::PairRules& rules, const collection::Tile& tile,
                             const collection::ImageSource& source) override;

 private:
  nb::handle remote_;
  int threads_;
  bool is_on_gpus_;
};

void bind_cluster_worker(nb::module_& module);

}  // namespace cudasift::python
