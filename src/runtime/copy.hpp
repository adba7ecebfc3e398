#pragma once

#include <algorithm>
#include <cstddef>

#include "runtime/gpu.hpp"

namespace cudasift {

/// Copies between the host and `device`, in either direction, after the work on `stream`. Waits.
template <class Row>
void copy_rows(Row* destination, const Row* source, std::size_t rows, Device device,
               Stream stream) {
  if (device.is_cuda())
    return gpu::copy(destination, source, rows * sizeof(Row), device.index(), stream);
  std::copy_n(source, rows, destination);
}

}  // namespace cudasift
