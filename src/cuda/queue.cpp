#include "core/queue.hpp"

#include <nvtx3/nvToolsExt.h>

#include "core/require.hpp"
#include "cuda/runtime.hpp"

namespace cudasift::gpu {
namespace {

// Names a call in Nsight's timeline.
class NvtxRange {
 public:
  explicit NvtxRange(const char* name) { nvtxRangePushA(name); }
  NvtxRange(const NvtxRange&) = delete;
  NvtxRange& operator=(const NvtxRange&) = delete;
  ~NvtxRange() { nvtxRangePop(); }
};

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(int device) : device_(device) {}
  CudaQueue(const CudaQueue&) = delete;
  CudaQueue& operator=(const CudaQueue&) = delete;
  ~CudaQueue() override {
    clean_up_on(device_, [this] { return cudaEventSynchronize(last_use_.get()); });
  }

  Memory locate(const void* pointer, const char* argument) const override {
    const DeviceScope scope(device_);
    return gpu::locate(pointer, device_, argument);
  }

  Stream private_stream() const override { return stream_.get(); }

  void enqueue(const char* name, Stream stream, const std::function<void()>& work) override {
    const NvtxRange range(name);
    const DeviceScope scope(device_);
    // A graph may hold no event from outside it, so there the order is the caller's to keep.
    if (is_capturing(stream)) return work();
    CUDASIFT_CHECK(cudaStreamWaitEvent(stream, last_use_.get()));
    try {
      work();
    } catch (...) {
      cudaEventRecord(last_use_.get(), stream);  // Some of the work may be in flight.
      throw;
    }
    CUDASIFT_CHECK(cudaEventRecord(last_use_.get(), stream));
  }

  void upload(void* destination, const void* source, std::size_t bytes, Stream stream) override {
    require(!is_capturing(stream), "input in pageable memory cannot be captured in a graph");
    CUDASIFT_CHECK(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyHostToDevice, stream));
  }

  void wait() override {
    const DeviceScope scope(device_);
    CUDASIFT_CHECK(cudaEventSynchronize(last_use_.get()));
  }

 private:
  int device_;
  OwnedStream stream_ = make_stream();
  OwnedEvent last_use_ = make_event();
};

}  // namespace

std::unique_ptr<Queue> make_queue(int device) {
  require_device(device);
  const DeviceScope scope(device);
  return std::make_unique<CudaQueue>(device);
}

}  // namespace cudasift::gpu
