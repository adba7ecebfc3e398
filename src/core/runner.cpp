#include "core/runner.hpp"

#include <algorithm>
#include <cstring>
#include <vector>

#include <cudasift/matcher.hpp>

#include "core/arena.hpp"
#include "core/require.hpp"

namespace cudasift {

int checked_rows(int rows, const char* argument) {
  require(rows >= 0 && rows <= kMaxRows, argument, " has ", rows, " rows; it must have 0 to ",
          kMaxRows);
  return rows;
}

int grown_rows(int reserved, int rows) {
  return rows <= reserved ? reserved : std::min(rows + rows / 2, kMaxRows);
}

Runner::Runner(Device device)
    : device_(device), queue_(device.is_cuda() ? gpu::make_queue(device.index()) : nullptr) {}

bool Runner::can_reach(const void* pointer, std::size_t alignment, Memory memory,
                       const char* argument) const {
  require(pointer != nullptr, argument, " is null");
  require(is_aligned(pointer, alignment), argument, " is not aligned to ", alignment, " bytes");
  if (queue_) return queue_->locate(pointer, argument) != Memory::host;
  require_readable(device_, memory, argument);
  return true;
}

Input Runner::check_input(Rows rows, std::size_t row_bytes, std::size_t alignment, Memory memory,
                          const char* argument) const {
  if (checked_rows(rows.capacity, argument) == 0) return {};
  if (rows.pitch == 0) rows.pitch = row_bytes;
  require(rows.pitch >= row_bytes && rows.pitch % alignment == 0, argument, " has a pitch of ",
          rows.pitch, "; it must be at least ", row_bytes, " and a multiple of ", alignment);
  const bool pageable = !can_reach(rows.data, alignment, memory, argument);
  if (rows.count != nullptr && !can_reach(rows.count, alignof(int), memory, argument)) {
    rows = {rows.data, rows.pitch, rows.size()};
  }
  return {rows, row_bytes, pageable};
}

void Runner::check_writable(const void* data, std::size_t alignment, Memory memory,
                            const char* argument) const {
  require(can_reach(data, alignment, memory, argument), argument,
          " is in pageable memory; a GPU writes to device, pinned or managed memory");
}

void Runner::allocate(std::size_t bytes) {
  Buffer fresh(bytes, device_);
  wait();
  owned_workspace_ = std::move(fresh);
  workspace_ = owned_workspace_.data();
  workspace_bytes_ = bytes;
}

void Runner::adopt(void* workspace, std::size_t bytes, std::size_t needed) {
  require(bytes >= needed, "workspace has ", bytes, " bytes; ", needed, " are needed");
  if (needed > 0) check_writable(workspace, kAlignment, Memory::host, "workspace");
  wait();
  owned_workspace_ = {};
  workspace_ = workspace;
  workspace_bytes_ = bytes;
}

Rows Runner::stage(const Input& input, void* staging, Stream stream) {
  const Rows& rows = input.rows;
  if (!input.pageable) return rows;
  const std::size_t bytes = rows.capacity * input.row_bytes;
  // One plain copy of packed rows is far quicker than a pitched copy of short ones.
  std::vector<std::byte> packed(rows.pitch == input.row_bytes ? 0 : bytes);
  for (int row = 0; row < rows.capacity && !packed.empty(); ++row) {
    std::memcpy(&packed[row * input.row_bytes], rows.row<std::byte>(row), input.row_bytes);
  }
  queue_->upload(staging, packed.empty() ? rows.data : packed.data(), bytes, stream);
  return {staging, input.row_bytes, rows.capacity, rows.count};
}

bool Runner::is_on_host(const void* pointer, const char* argument) const {
  if (!queue_ || pointer == nullptr) return true;
  const Memory memory = queue_->locate(pointer, argument);
  return memory == Memory::host || memory == Memory::pinned;
}

Stream Runner::stream_for(Stream stream, std::initializer_list<Input> inputs) const {
  const bool independent = std::all_of(inputs.begin(), inputs.end(), [](const Input& input) {
    return input.rows.capacity == 0 || (input.pageable && input.rows.count == nullptr);
  });
  return stream == nullptr && independent ? private_stream() : stream;
}

void* Runner::results(std::size_t bytes) {
  if (results_.size() < bytes) results_ = Buffer(bytes, device_, Memory::pinned);
  return results_.data();
}

void Runner::wait() {
  if (queue_) queue_->wait();
}

}  // namespace cudasift
