#include "core/queue.hpp"

#include "core/require.hpp"
#include "cuda/runtime.hpp"

namespace cudasift::gpu {
namespace {

class CudaQueue final : public Queue {
 public:
  explicit CudaQueue(int device) : device_(device) {}

  Memory locate(const void* pointer, const char* argument) const override {
    const DeviceScope scope(device_);
    return gpu::locate(pointer, device_, argument);
  }

  Stream private_stream() const override { return stream_.get(); }

  void enqueue(const char* name, Stream stream, const std::function<void()>& work) override {
    const NvtxRange range(name);
    const DeviceScope scope(device_);
    order_.use(stream, std::cref(work));
  }

  void upload(void* destination, const void* source, std::size_t bytes, Stream stream) override {
    require(!is_capturing(stream), "input in pageable memory cannot be captured in a graph");
    CUDASIFT_CHECK(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyHostToDevice, stream));
  }

  void wait() override { order_.wait(); }

 private:
  int device_;
  OwnedStream stream_ = make_stream();
  UseOrder order_;
};

}  // namespace

std::unique_ptr<Queue> make_queue(int device) {
  require_device(device);
  const DeviceScope scope(device);
  return std::make_unique<CudaQueue>(device);
}

}  // namespace cudasift::gpu
