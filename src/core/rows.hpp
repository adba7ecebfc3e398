#pragma once

#include <cstddef>
#include <cstdint>

#include "core/host_device.hpp"

namespace cudasift {

/// All rows where `count` is null. Clamped, so that a stale count cannot lead outside its table.
CUDASIFT_HD int rows_in_use(const std::int32_t* count, int capacity) {
  const int wanted = count != nullptr ? *count : capacity;
  return wanted < 0 ? 0 : wanted < capacity ? wanted : capacity;
}

/// A pitched table whose length may be known only on the device.
struct Rows {
  const void* data = nullptr;
  std::size_t pitch = 0;
  int capacity = 0;
  const std::int32_t* count = nullptr;  ///< Null where all rows are in use.

  CUDASIFT_HD int size() const { return rows_in_use(count, capacity); }

  template <class T>
  CUDASIFT_HD const T* row(int index) const {
    return reinterpret_cast<const T*>(static_cast<const std::byte*>(data) + index * pitch);
  }
};

}  // namespace cudasift
