#pragma once

#include <cstddef>

#include <cudasift/buffer.hpp>

#include "core/arena.hpp"
#include "core/gpu.hpp"

namespace cudasift {

/// Where the rows of a headed buffer begin.
inline constexpr std::size_t kHeaderBytes = kAlignment;

/// A value-initialised `Header`, and then room for rows. Touches none of the caller's streams.
template <class Header>
Buffer make_headed_buffer(std::size_t row_bytes, Device device, Memory memory) {
  static_assert(sizeof(Header) <= kHeaderBytes);
  Buffer buffer(kHeaderBytes + row_bytes, device, memory);
  const Header empty{};
  if (device.is_cuda()) {
    gpu::initialise(buffer.data(), &empty, sizeof empty, device.index());
  } else {
    buffer.write(&empty, sizeof empty);
  }
  return buffer;
}

}  // namespace cudasift
