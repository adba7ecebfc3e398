#pragma once

#include <cstddef>
#include <cstdint>

#include "base/host_device.hpp"

namespace cudasift {

inline constexpr std::size_t kAlignment = 256;

/// Carves aligned arrays out of one allocation. With no base it only measures, so one function
/// both sizes a workspace and lays it out.
class Arena {
 public:
  explicit Arena(void* base = nullptr) : base_(static_cast<std::byte*>(base)) {}

  template <class T>
  T* take(std::size_t count) {
    T* array = base_ != nullptr ? reinterpret_cast<T*>(base_ + used_) : nullptr;
    used_ += round_up(count * sizeof(T), kAlignment);
    return array;
  }

  std::size_t used() const { return used_; }

 private:
  std::byte* base_;
  std::size_t used_ = 0;
};

inline bool is_aligned(const void* pointer, std::size_t alignment) {
  return reinterpret_cast<std::uintptr_t>(pointer) % alignment == 0;
}

}  // namespace cudasift
