#include <cudasift/buffer.hpp>

#include <cstdlib>
#include <cstring>

#include "core/arena.hpp"
#include "core/gpu.hpp"
#include "core/huge_pages.hpp"
#include "core/require.hpp"

namespace cudasift {
namespace {

void* allocate_host(std::size_t bytes) {
  void* data = nullptr;
  if (posix_memalign(&data, bytes >= kHugePage ? kHugePage : kAlignment, bytes) != 0) {
    throw OutOfMemory(concat("out of host memory: ", bytes, " bytes are needed"));
  }
  prefer_huge_pages(data, bytes);
  return data;
}

void copy(const Buffer& buffer, void* destination, const void* source, std::size_t bytes,
          Stream stream) {
  if (buffer.device().is_cuda()) {
    gpu::copy(destination, source, bytes, buffer.device().index(), stream);
  } else if (bytes > 0) {
    std::memcpy(destination, source, bytes);
  }
}

std::byte* checked_range(const Buffer& buffer, std::size_t offset, std::size_t bytes) {
  require(offset <= buffer.size() && bytes <= buffer.size() - offset, bytes, " bytes at offset ",
          offset, " do not fit a buffer of ", buffer.size());
  return buffer.as<std::byte>() + offset;
}

}  // namespace

Buffer::Buffer(std::size_t bytes, Device device, Memory memory)
    : data_(nullptr, Release{device, device.is_cuda() ? memory : Memory::host}), size_(bytes) {
  if (bytes == 0) return;
  data_.reset(this->memory() == Memory::host ? allocate_host(bytes)
                                             : gpu::allocate(bytes, device.index(), memory));
}

void Buffer::Release::operator()(void* data) const noexcept {
  if (memory == Memory::host) {
    std::free(data);
  } else {
    gpu::release(data, device.index(), memory);
  }
}

void Buffer::write(const void* source, std::size_t bytes, std::size_t offset, Stream stream) {
  copy(*this, checked_range(*this, offset, bytes), source, bytes, stream);
}

void Buffer::read(void* destination, std::size_t bytes, std::size_t offset, Stream stream) const {
  copy(*this, destination, checked_range(*this, offset, bytes), bytes, stream);
}

}  // namespace cudasift
