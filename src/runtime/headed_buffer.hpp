#pragma once

#include <cstddef>
#include <vector>

#include <cudasift/buffer.hpp>
#include <cudasift/stream.hpp>

#include "base/arena.hpp"

namespace cudasift {

/// Where the rows of a headed buffer begin.
inline constexpr std::size_t kHeaderBytes = kAlignment;

/// A value-initialised `Header`, and then room for rows. Touches none of the caller's streams.
template <class Header>
Buffer make_headed_buffer(std::size_t row_bytes, Device device, Memory memory) {
  static_assert(sizeof(Header) <= kHeaderBytes);
  Buffer buffer(kHeaderBytes + row_bytes, device, memory);
  const Header empty{};
  buffer.write(&empty, sizeof empty, 0, DeviceStream(device));
  return buffer;
}

/// The same for a head of zeros, such as the counts of many lists.
inline Buffer make_zero_headed_buffer(std::size_t head_bytes, std::size_t row_bytes, Device device,
                                      Memory memory) {
  Buffer buffer(head_bytes + row_bytes, device, memory);
  buffer.write(std::vector<std::byte>(head_bytes).data(), head_bytes, 0, DeviceStream(device));
  return buffer;
}

}  // namespace cudasift
