#include <cudasift/buffer.hpp>

#include <cstdlib>

#include "base/arena.hpp"
#include "base/require.hpp"
#include "runtime/copy.hpp"
#include "runtime/pages.hpp"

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
  copy_rows(checked_range(*this, offset, bytes), static_cast<const std::byte*>(source), bytes,
            device(), stream);
}

void Buffer::read(void* destination, std::size_t bytes, std::size_t offset, Stream stream) const {
  copy_rows(static_cast<std::byte*>(destination), checked_range(*this, offset, bytes), bytes,
            device(), stream);
}

}  // namespace cudasift
