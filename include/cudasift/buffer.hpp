#pragma once

#include <cstddef>
#include <memory>

#include <cudasift/device.hpp>

namespace cudasift {

/// Where bytes live. On the CPU device, a Buffer of any kind is ordinary host memory.
enum class Memory { host, pinned, device, managed };

/// Owns uninitialised bytes, aligned to 256. Construction and destruction may block the device.
class CUDASIFT_API Buffer {
 public:
  Buffer() = default;
  Buffer(std::size_t bytes, Device device, Memory memory = Memory::device);

  void* data() const noexcept { return data_.get(); }
  template <class T>
  T* as() const noexcept {
    return static_cast<T*>(data());
  }
  std::size_t size() const noexcept { return data_ ? size_ : 0; }
  Device device() const noexcept { return data_.get_deleter().device; }
  Memory memory() const noexcept { return data_.get_deleter().memory; }

  /// Copies from the host to `offset`, after the work on `stream`, and waits for that stream.
  void write(const void* source, std::size_t bytes, std::size_t offset = 0,
             Stream stream = nullptr);
  /// Copies from `offset` to the host, after the work on `stream`, and waits for that stream.
  void read(void* destination, std::size_t bytes, std::size_t offset = 0,
            Stream stream = nullptr) const;

 private:
  struct CUDASIFT_API Release {
    Device device;
    Memory memory;
    void operator()(void* data) const noexcept;
  };

  std::unique_ptr<void, Release> data_{nullptr, Release{Device::cpu(1), Memory::host}};
  std::size_t size_ = 0;
};

}  // namespace cudasift
