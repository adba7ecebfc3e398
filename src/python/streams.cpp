#include "python/streams.hpp"

#ifdef CUDASIFT_CUDA

#include "core/handover.hpp"
#include "cuda/runtime.hpp"

namespace cudasift::python {

std::function<bool()> watch(Device device, Stream stream) {
  if (!device.is_cuda()) return {};
  const gpu::DeviceScope scope(device.index());
  if (gpu::is_capturing(stream)) return {};
  return [device, mark = gpu::mark(stream, device.index())] {
    const gpu::DeviceScope query_scope(device.index());
    return cudaEventQuery(mark.get()) != cudaErrorNotReady;
  };
}

void spin_until(int gpu, Stream stream, const std::function<bool()>& is_ready) {
  const gpu::DeviceScope scope(gpu);
  while (!is_ready()) {
    const cudaError_t state = cudaStreamQuery(stream);
    if (state != cudaErrorNotReady) return gpu::check(state, "cudaStreamQuery");
  }
}

void enqueue_copy(void* destination, const void* source, std::size_t bytes, int gpu,
                  Stream stream) {
  const gpu::DeviceScope scope(gpu);
  CUDASIFT_CHECK(cudaMemcpyAsync(destination, source, bytes, cudaMemcpyDefault, stream));
}

}  // namespace cudasift::python

#else

// Without a GPU, nothing is ever in flight.
namespace cudasift::python {

std::function<bool()> watch(Device, Stream) { return {}; }
void spin_until(int, Stream, const std::function<bool()>&) {}
void enqueue_copy(void*, const void*, std::size_t, int, Stream) {}

}  // namespace cudasift::python

#endif
