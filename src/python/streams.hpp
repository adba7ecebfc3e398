#pragma once

#include <cstddef>
#include <functional>

#include <cudasift/device.hpp>

namespace cudasift::python {

/// Tells whether the work now on `stream` has finished. Empty on the CPU and under capture, where
/// no work is in flight.
std::function<bool()> watch(Device device, Stream stream);

/// Returns once `is_ready()`, or `stream` has finished.
void spin_until(int gpu, Stream stream, const std::function<bool()>& is_ready);

void enqueue_copy(void* destination, const void* source, std::size_t bytes, int gpu, Stream stream);

}  // namespace cudasift::python
