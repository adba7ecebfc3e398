#pragma once

#include <functional>

#include <cudasift/device.hpp>

namespace cudasift::python {

/// Tells whether the work now on `stream` has finished. Empty on the CPU and under capture, where
/// no work is in flight.
std::function<bool()> watch(Device device, Stream stream);

}  // namespace cudasift::python
