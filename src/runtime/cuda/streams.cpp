#include <nvtx3/nvToolsExt.h>

#include "base/require.hpp"
#include "runtime/cuda/checks.hpp"
#include "runtime/cuda/driver.hpp"

namespace cudasift::gpu {

TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }
TraceRange::~TraceRange() { nvtxRangePop(); }

Stream create_stream(int device) {
  require_device(device);
  const DeviceScope scope(device);
  cudaStream_t stream = nullptr;
  CUDASIFT_CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void destroy_stream(Stream stream, int device) noexcept {
  clean_up_on(device, [=] { return cudaStreamDestroy(stream); });
}

void synchronize(int device, Stream stream) {
  const DeviceScope scope(device);
  CUDASIFT_CHECK(cudaStreamSynchronize(stream));
}

bool is_capturing(Stream stream) {
  cudaStreamCaptureStatus status{};
  CUDASIFT_CHECK(cudaStreamIsCapturing(stream, &status));
  return status != cudaStreamCaptureStatusNone;
}

Event::Event(int device, Wait wait) : device_(device) {
  const DeviceScope scope(device);
  cudaEvent_t event = nullptr;
  const unsigned manner = wait == Wait::sleep ? cudaEventBlockingSync : cudaEventDefault;
  CUDASIFT_CHECK(cudaEventCreateWithFlags(&event, cudaEventDisableTiming | manner));
  event_.reset(event, [device](cudaEvent_t done) {
    clean_up_on(device, [=] { return cudaEventDestroy(done); });
  });
}

void Event::record(Stream stream) { CUDASIFT_CHECK(cudaEventRecord(event_.get(), stream)); }

void Event::precede(Stream stream, const DeviceScope& scope) {
  CUDASIFT_CHECK(cudaStreamWaitEvent(stream, event_.get()));
  // The default streams' handles mean those of whichever context the caller had current.
  bool is_foreign = scope.hides_callers_context();
  if (stream != nullptr && stream != cudaStreamLegacy && stream != cudaStreamPerThread) {
    CUcontext owner = nullptr;
    CUDASIFT_DRIVER(cuStreamGetCtx, stream, &owner);
    // A green context's stream has another owner too, but takes the primary context's events.
    is_foreign = owner != current_context() && cudaEventRecord(event_.get(), stream) != cudaSuccess;
    if (is_foreign) cudaGetLastError();
  }
  require(!is_foreign,
          "stream belongs to another CUDA context than the primary one of cuda:", device_,
          ", in which cudasift works");
}

void Event::wait() const {
  const DeviceScope scope(device_);
  CUDASIFT_CHECK(cudaEventSynchronize(event_.get()));
}

bool Event::is_reached() const {
  const DeviceScope scope(device_);
  return cudaEventQuery(event_.get()) != cudaErrorNotReady;
}

}  // namespace cudasift::gpu
