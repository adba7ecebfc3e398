#include "extract/columns.hpp"

#include "runtime/gpu.hpp"

namespace cudasift {

void write_columns(const Keypoint* keypoints, int count, const KeypointColumns& columns,
                   Device device, [[maybe_unused]] Stream stream) {
  if (!device.is_cuda()) {
    for (int row = 0; row < count; ++row) columns.write(row, keypoints[row]);
  } else if constexpr (gpu::kIsBuilt) {
    if (count == 0) return;
    const gpu::DeviceScope scope(device.index());
    gpu::enqueue_columns(keypoints, count, columns, stream);
    gpu::synchronize(device.index(), stream);
  }
}

}  // namespace cudasift
