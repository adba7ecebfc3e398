#include <cudasift/stream.hpp>

#include "runtime/gpu.hpp"

namespace cudasift {

DeviceStream::DeviceStream(Device device)
    : stream_(device.is_cuda() ? gpu::create_stream(device.index()) : nullptr, Destroy{device}) {}

void DeviceStream::wait() const {
  if (stream_) gpu::synchronize(device().index(), stream_.get());
}

void DeviceStream::Destroy::operator()(Stream stream) const noexcept {
  gpu::destroy_stream(stream, device.index());
}

}  // namespace cudasift
