#include "runtime/call.hpp"

#include <cstring>
#include <vector>

#include "base/require.hpp"

namespace cudasift {

Memory Call::input(const void* pointer, std::size_t alignment, Memory claimed,
                   const char* argument) {
  const Memory memory = locate(workspace_.device(), pointer, alignment, claimed, argument);
  if (memory == Memory::host) pageable_argument_ = argument;
  if (memory == Memory::device || memory == Memory::managed) keep_stream();
  return memory;
}

Table Call::input(Rows rows, std::size_t row_bytes, std::size_t alignment, Memory claimed,
                  const char* argument) {
  const auto is_pageable = [&](const void* pointer, std::size_t aligned_to) {
    const bool pageable = input(pointer, aligned_to, claimed, argument) == Memory::host;
    // Pinned memory counts too: an earlier enqueued call may still be writing its result there.
    if (!pageable) keep_stream();
    return pageable && workspace_.device().is_cuda();
  };
  if (rows.status != nullptr && is_pageable(rows.status, alignof(Status))) {
    require_no_overflow(*rows.status);
    rows.status = nullptr;
  }
  if (checked_rows(rows.capacity, argument) == 0) return {{nullptr, 0, 0, nullptr, rows.status}};
  if (rows.pitch == 0) rows.pitch = row_bytes;
  require(rows.pitch >= row_bytes && rows.pitch % alignment == 0, argument, " has a pitch of ",
          rows.pitch, "; it must be at least ", row_bytes, " and a multiple of ", alignment);
  if (rows.count != nullptr && is_pageable(rows.count, alignof(int))) {
    rows.capacity = rows.size();
    rows.count = nullptr;
  }
  return {rows, row_bytes, is_pageable(rows.data, alignment)};
}

void Call::run(const std::function<void()>& work, bool is_waiting) {
  is_waiting_ = is_waiting;
  if (!workspace_.last_use_) return work();
  const gpu::TraceRange range(name_);
  const gpu::DeviceScope scope(workspace_.device().index());
  // Input on the host cannot depend on the legacy stream, so a waiting call keeps off that.
  if (is_waiting && stream_ == nullptr && !needs_callers_stream_) {
    stream_ = workspace_.private_stream();
  }

  is_captured_ = gpu::is_capturing(stream_);
  if (is_captured_) {
    require(!is_waiting, "a waiting call cannot be captured in a graph");
    if (pageable_argument_ != nullptr) {
      throw InvalidArgument(concat(pageable_argument_,
                                   " is in pageable memory, which cannot be captured in a graph"));
    }
    // A graph may hold no event from outside it, so there the order is the caller's to keep.
    workspace_.is_in_a_graph_ = true;
    return work();
  }

  gpu::Event& last_use = *workspace_.last_use_;
  last_use.precede(stream_, scope);
  try {
    work();
  } catch (...) {
    last_use.record(stream_);  // Some of the work may be in flight.
    throw;
  }
  last_use.record(stream_);
}

Rows Call::stage(const Table& table, void* staging) const {
  Rows rows = table.rows;
  if (!table.is_pageable) return rows;
  // One plain copy of packed rows is far quicker than a pitched copy of short ones.
  std::vector<std::byte> packed(rows.pitch == table.row_bytes ? 0 : table.staging_bytes());
  for (int row = 0; row < rows.capacity && !packed.empty(); ++row) {
    std::memcpy(&packed[row * table.row_bytes], rows.row<std::byte>(row), table.row_bytes);
  }
  gpu::enqueue_copy(staging, packed.empty() ? rows.data : packed.data(), table.staging_bytes(),
                    stream_);
  rows.data = staging;
  rows.pitch = table.row_bytes;
  return rows;
}

void Call::wait() const {
  if (workspace_.last_use_) gpu::synchronize(workspace_.device().index(), stream_);
}

}  // namespace cudasift
