#include "python/streams.hpp"

#ifdef CUDASIFT_CUDA
#include "core/handover.hpp"
#include "cuda/runtime.hpp"
#endif

namespace cudasift::python {

std::function<bool()> watch([[maybe_unused]] Device device, [[maybe_unused]] Stream stream) {
#ifdef CUDASIFT_CUDA
  if (!device.is_cuda()) return {};
  const gpu::DeviceScope scope(device.index());
  if (gpu::is_capturing(stream)) return {};
  return [device, mark = gpu::mark(stream, device.index())] {
    const gpu::DeviceScope query_scope(device.index());
    return cudaEventQuery(mark.get()) != cudaErrorNotReady;
  };
#else
  return {};
#endif
}

}  // namespace cudasift::python
