#pragma once

#include <sstream>
#include <string>

#include <cudasift/buffer.hpp>
#include <cudasift/error.hpp>

namespace cudasift {

template <class... Parts>
std::string concat(const Parts&... parts) {
  std::ostringstream text;
  (text << ... << parts);
  return text.str();
}

/// Throws InvalidArgument with the joined `message` unless `condition` holds.
template <class... Parts>
void require(bool condition, const Parts&... message) {
  if (!condition) throw InvalidArgument(concat(message...));
}

/// Throws InvalidArgument where the CPU is handed a GPU's memory.
inline void require_readable(Device device, Memory memory, const char* argument) {
  require(device.is_cuda() || memory != Memory::device, argument,
          " is in device memory, which the CPU cannot use");
}

}  // namespace cudasift
