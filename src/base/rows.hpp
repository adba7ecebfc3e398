#pragma once

#include <cstddef>
#include <cstdint>

#include <cudasift/matcher.hpp>

#include "base/host_device.hpp"
#include "base/require.hpp"

namespace cudasift {

/// A pitched table whose length may be known only on the device.
struct Rows {
  const void* data = nullptr;
  std::size_t pitch = 0;
  int capacity = 0;
  const std::int32_t* count = nullptr;  ///< Null where all rows are in use.
  const Status* status = nullptr;       ///< That of the call that wrote the table; may be null.

  /// Clamped, so that a stale count cannot lead outside the table.
  CUDASIFT_HD int size() const {
    const int wanted = count != nullptr ? *count : capacity;
    return wanted < 0 ? 0 : wanted < capacity ? wanted : capacity;
  }

  template <class T>
  CUDASIFT_HD const T* row(int index) const {
    return reinterpret_cast<const T*>(static_cast<const std::byte*>(data) + index * pitch);
  }
};

/// The status of a result that was made from these tables: an overflow in any is passed on.
template <class... Tables>
CUDASIFT_HD Status status_after(const Tables&... tables) {
  const bool overflow = ((tables.status != nullptr && *tables.status == Status::overflow) || ...);
  return overflow ? Status::overflow : Status::complete;
}

/// For a result on its way to the host, where an overflow must not pass for "nothing found".
inline void require_no_overflow(Status status) {
  if (status != Status::overflow) return;
  throw Error("an image had more features than the capacity given to the extractor's reserve");
}

/// Distances between RootSIFT and plain SIFT look like any others, and give wrong matches.
inline void require_one_kind(const Recipe& a, const char* name_a, const Recipe& b,
                             const char* name_b) {
  const auto name = [](DescriptorKind kind) {
    return kind == DescriptorKind::root_sift ? "RootSIFT" : "plain SIFT";
  };
  require(
      a.kind == b.kind || a.kind == DescriptorKind::unknown || b.kind == DescriptorKind::unknown,
      name_a, " has ", name(a.kind), " descriptors and ", name_b, " has ", name(b.kind),
      "; extract both with the same options");
}

/// Throws InvalidArgument unless `rows` is 0 to kMaxRows, and returns it.
inline int checked_rows(int rows, const char* argument) {
  require(rows >= 0 && rows <= kMaxRows, argument, " has ", rows, " rows; it must have 0 to ",
          kMaxRows);
  return rows;
}

}  // namespace cudasift
