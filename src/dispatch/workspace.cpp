#include "dispatch/workspace.hpp"

#include "core/job.hpp"

namespace cudasift::dispatch {

Features Workspace::extract(const Request& request, const Recruit& recruit) {
  const Job job = make_job(engine_.options(), engine_.device(), request.image, request.mask);
  return engine_.extract(job, !request.detect_only, stream_for(request), recruit);
}

// With no stream, the extractor takes its own for host memory, but the legacy one for a GPU's.
// Streams are made only on need, as those of a device share a few hardware queues.
Stream Workspace::stream_for(const Request& request) {
  const Device device = engine_.device();
  if (!device.is_cuda() || !(gpu::holder(request.image.data) || gpu::holder(request.mask.data))) {
    return nullptr;
  }
  if (!stream_) stream_ = gpu::private_stream(device.index());
  return stream_.get();
}

}  // namespace cudasift::dispatch
